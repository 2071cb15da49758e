"""The patch and the work order for what is ticked in a what-if."""

from msgspec.structs import replace

from auditor.dashboard.inputs import on_disk, relative_to
from auditor.dashboard.opened import Opened
from auditor.fixing import Fix, priced_fix
from auditor.study import Choices
from auditor.system.load import load_system
from reports.audit.document import Audit, Roadmap


def fix_for(opened: Opened) -> Fix:
    """It reads the definitions again. Raises `InputError` if the plan is unsafe, or they are gone."""

    def audit_with(choices: Choices) -> Audit:
        # With the roadmap in it, a safe step would be patched even after it was unticked.
        return replace(opened.audit_with(choices), roadmap=Roadmap())

    source, ticked = opened.source, opened.choices(opened.picked())
    traces = list(map(source.hiding, source.traces))
    with on_disk(source.systems) as (systems, folder):
        fix = priced_fix(audit_with, ticked, load_system(systems), traces, systems)
    return replace(fix, work_order=relative_to(fix.work_order, [folder, *source.folders]))
