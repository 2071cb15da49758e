"""The patch and the work order for what is ticked in a what-if."""

from msgspec.structs import replace

from auditor.dashboard.inputs import on_disk, relative_to
from auditor.dashboard.opened import Opened
from auditor.fixing import Fix, make_fix
from auditor.system.load import load_system
from reports.audit.document import Roadmap


def fix_for(opened: Opened) -> Fix:
    """It reads the definitions again. Raises `InputError` if the plan is unsafe, or they are gone."""
    source = opened.source
    # With the roadmap in it, a safe step would be patched even after it was unticked.
    audit = replace(opened.tried(), roadmap=Roadmap())
    with on_disk(source.systems) as (systems, folder):
        fix = make_fix(
            audit, load_system(systems), traces=list(map(source.hiding, source.traces)), systems=systems
        )
    folders = [folder, *source.folders]
    return replace(
        fix, folder=relative_to(fix.folder, folders), work_order=relative_to(fix.work_order, folders)
    )
