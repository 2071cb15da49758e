"""How instrumentors are found and turned on, with a made-up library that the bootstrap does not know."""

import sys

import pytest

import auditor
from tests.recording.scripted import write

LIBRARY = """
import threading
from . import parts
lock, instrumented = threading.Lock(), []
def run():
    with lock:
        import another_library
"""
INSTRUMENTOR = """
from opentelemetry.instrumentation.instrumentor import BaseInstrumentor

class Instrumentor(BaseInstrumentor):
    def instrumentation_dependencies(self): return []
    def _uninstrument(self):
        import toy_core
        toy_core.instrumented.remove(__name__)
    def _instrument(self, **options):
        import toy_core
        assert not toy_core.lock.locked()
        toy_core.instrumented.append(__name__)
"""
OURS, OTHER = "openinference.instrumentation.toy", "opentelemetry.instrumentation.toy"


@pytest.fixture
def packages(project):
    folder = project / "site-packages"
    (folder / "toy_core").mkdir(parents=True)
    (folder / "toy_core" / "__init__.py").write_text(LIBRARY)
    write(folder, toy_core__parts="import another_part", another_part="", another_library="")
    install(folder, OURS, "Requires-Dist: toy-core>=1; extra == 'instruments'")
    return folder


def install(folder, module, requires, code=INSTRUMENTOR):
    write(folder, **{module.replace(".", "__"): code})
    metadata = folder / f"{module.replace('.', '_')}-1.0.dist-info"
    metadata.mkdir(exist_ok=True)
    (metadata / "METADATA").write_text(f"Name: {module.replace('.', '-')}\nVersion: 1.0\n{requires}\n")
    (metadata / "entry_points.txt").write_text(f"[opentelemetry_instrumentor]\ntoy = {module}:Instrumentor\n")


def faults(packages, *words):
    done = auditor.record([sys.executable, *words], "traces", env={"PYTHONPATH": str(packages)})
    assert done.exit_code == 0
    return done.faults


def test_one_is_turned_on_when_its_library_is_imported_and_gives_way_to_the_projects(packages):
    install(
        packages,
        OTHER,
        "Requires-Dist: opentelemetry-util-genai\nRequires-Dist: toy-core; extra == 'instruments'",
    )
    script = f"""
import sys, another_library
assert "toy_core" not in sys.modules
import toy_core.parts
assert toy_core.instrumented == [{OURS!r}]
from {OTHER} import Instrumentor
Instrumentor().instrument()
assert toy_core.instrumented == [{OTHER!r}]
"""
    assert faults(packages, "-c", script) == {}


def test_one_that_is_not_for_models_stays_off(packages):
    install(packages, "opentelemetry.instrumentation.another_library", "", code="raise SystemExit(1)")
    assert faults(packages, "-c", "import another_library") == {}


def test_one_that_fails_is_reported_and_breaks_nothing(packages):
    write(packages, **{OURS.replace(".", "__"): "raise ValueError('too old')"})
    assert faults(packages, "-c", "import toy_core") == {"toy": "ValueError: too old"}


def test_a_library_that_a_pytest_plugin_imports_is_instrumented_before_it_runs(project, packages):
    write(packages, plugin="import toy_core")
    write(project, test_it="import toy_core\ndef test_it(): assert toy_core.instrumented; toy_core.run()")
    assert faults(packages, "-m", "pytest", "-p", "plugin", "test_it.py") == {}
