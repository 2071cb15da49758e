"""Gemini CLI, and Qwen Code, which grew out of it. Both log the Gemini API's parts, in their own ways."""

from auditor.readers.format import Format
from auditor.readers.gemini import cli, qwen
from auditor.readers.sessions import assemble

GEMINI = Format("gemini-cli", cli.recognises, cli.read, assemble)
QWEN = Format("qwen-code", qwen.recognises, qwen.read, assemble)
