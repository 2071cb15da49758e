from auditor.system.load import load_system
from tests.system.loading import write

ARROWS = {"call": "calls", "handoff": "hands to", "stage": "then"}


def read(folder, main=None, **others):
    """Keywords name files: `a__b` is a/b.py, and `a__b_yaml` is a/b.yaml."""
    for name, text in ({"main": main} if main else {}).items() | others.items():
        stem, _, suffix = name.rpartition("_")
        path = f"{stem}.{suffix}" if suffix in ("yaml", "md", "jsonc") else f"{name}.py"
        write(folder, path.replace("__", "/").replace("INIT", "__init__"), text)
    return load_system([folder])


def wiring(system):
    return {f"{parent} {ARROWS[kind]} {child}" for (parent, child), kind in system.boundaries().items()}


def code(system, name):
    return system.agents[name].origin.code


def text_at(spot):
    with open(spot.file, encoding="utf-8") as file:  # noqa: PTH123
        return file.read().split("\n")[spot.line - 1][spot.column : spot.end_column]
