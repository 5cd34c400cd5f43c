import ast
import subprocess
import sys
from importlib.util import resolve_name

import pytest

import adlc
from tests.support import ROOT

PACKAGE = ROOT / "python/adlc"
# A part may import itself, and the parts on later lines.
LAYERS = """
    __main__
    cli pytest_plugin
    gauntlet hosts proxy history
    engine expecting guard
    lab
    harness llm
    report config
    checks
    strategies
    guess
    ledger
    databases
    sandbox
    api
    arena mcp
    probes
    model
    _native demo __version__
"""
LEVEL = {part: n for n, line in enumerate(LAYERS.splitlines()) for part in line.split()}
LOADERS = ("import_module", "__import__")
HEAVY = {"numpy", "click", "rich", "httpx", "jinja2", "psycopg", "pymysql", "pymongo", "redis"}


def part_of(module):
    part = [*module.split("."), ""][1]
    return "pytest_plugin" if part == "_pytest_plugin" else part


def imported(source, package):
    """Every name that is imported, wherever in the file that happens."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(LOADERS):
            first = node.args[0]
            start = first.values[0] if isinstance(first, ast.JoinedStr) else first
            # A name that is computed counts only if its part is spelt out.
            if isinstance(start, ast.Constant) and start.value != "adlc.":
                yield start.value


def wrong_way(module, source):
    own = part_of(module)
    names = (n for n in imported(source, module.rpartition(".")[0]) if n.split(".")[0] == "adlc")
    # The top of the package reaches every part, so a name taken from it has no level.
    return [n for n in names if part_of(n) != own and LEVEL.get(part_of(n), 0) <= LEVEL[own]]


def loaded_by(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def every_module():
    files = set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}
    return {".".join(f.relative_to(PACKAGE.parent).with_suffix("").parts): f for f in files}


def importers_of(*starts):
    """Each module that imports a name with such a start, with those names."""
    found = {
        module: {name for name in imported(file.read_bytes(), "") if name.startswith(starts)}
        for module, file in every_module().items()
    }
    return {module: names for module, names in found.items() if names}


def test_only_the_lab_starts_or_restores_a_server():
    means = ("sandbox.process.ServerProcess", "mcp.client.Client", "arena.journal.")
    means += ("lab.server.", "lab.session.Session", "lab.spare.", "lab.state.State")
    users = importers_of(*(f"adlc.{it}" for it in means))
    # The gauntlets start a test suite and a worker of their own that way.
    assert {part_of(it) for it in users if it != "adlc.gauntlet.confined"} == {"lab"}
    others = (file for module, file in every_module().items() if part_of(module) != "lab")
    assert [file.name for file in others if "lab._" in file.read_text()] == []


def test_checks_reach_guesses_through_one_function():
    users = importers_of("adlc.guess")
    used = {name for module in users if part_of(module) == "checks" for name in users[module]}
    assert used == {"adlc.guess.about.guessed"}


def test_imports_point_one_way():
    modules = every_module()
    assert len(modules) > 50
    assert {part_of(module) for module in modules} <= LEVEL.keys()
    wrong = {module: wrong_way(module, file.read_bytes()) for module, file in modules.items()}
    assert {module: names for module, names in wrong.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import adlc.engine.run",
        "from adlc import harness",
        "from adlc import Harness",
        "from ..report import log",
        "def lazy():\n    from adlc.cli.main import main",
        "importlib.import_module(f'adlc.cli.{name}')",
    ],
)
def test_an_import_upwards_or_sideways_is_noticed(source):
    assert len(wrong_way("adlc.probes.sample", source)) == 1


def test_importing_adlc_loads_nothing_heavy():
    assert not HEAVY & loaded_by("import adlc")


def test_the_library_needs_nothing_heavy_either():
    code = "from adlc import Arena, Harness, ReportLog, RuleBasedGenerator, SqliteProbe"
    assert not HEAVY & loaded_by(code)


def test_every_public_name_resolves():
    assert [getattr(adlc, name).__name__ for name in adlc.__all__] == adlc.__all__
    assert not hasattr(adlc, "Nothing")


def test_a_hook_loads_nothing_slow():
    loaded = loaded_by("import adlc.hosts.hook, adlc.guard.comparing, adlc.probes.lookup")
    assert not {"re", "enum", "json", "typing", "dataclasses", "pathlib"} & loaded
