"""Read the Agent Trajectory Interchange Format: a JSON document holds a thread, or a part of one."""

from auditor.readers.atif.assemble import assemble
from auditor.readers.atif.read import read, recognises
from auditor.readers.format import Format

ATIF = Format("atif", recognises, read, assemble, second_hand="converted")
