"""Turn an audit into a patch for the client's project, a work order for the rest, and a trial."""

from auditor.fixing.assemble import make_fix, priced_fix
from auditor.fixing.result import Fix

__all__ = ["Fix", "make_fix", "priced_fix"]
