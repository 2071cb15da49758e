"""Read the logs of Gemini CLI and of its fork Qwen Code. Both log the Gemini API's message parts."""

from auditor.readers.format import Format
from auditor.readers.gemini import cli, qwen
from auditor.readers.sessions import assemble

GEMINI = Format("gemini-cli", cli.recognises, cli.read, assemble)
QWEN = Format("qwen-code", qwen.recognises, qwen.read, assemble)
