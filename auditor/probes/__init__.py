"""The probes: functions that reduce a trace's text to sizes, hashes and flags.

Readers apply them while reading, and keep only the results.
"""

from auditor.probes.apply import Probes
from auditor.probes.text import Content, blocks, fingerprint

__all__ = ["Content", "Probes", "blocks", "fingerprint"]
