"""Turn an audit into a patch, a work order of the changes to make by hand, and advice on a trial."""

from auditor.fixing.assemble import make_fix, priced_fix
from auditor.fixing.result import Fix

__all__ = ["Fix", "make_fix", "priced_fix"]
