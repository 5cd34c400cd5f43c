"""Check the tests that a gauntlet suggests, with plain pytest and none of adlc's own code.

Each is pasted into the project, and run with the suite and alone. Each escaped edit of a line is
then written into the source, where its test must fail. Sabotage of a whole function has no source
form, so this does not check tests against it.
"""

import ast
import re
import symtable
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benches.edited_runs import Edit, Result, Run, run_all
from benches.mutmut_projects import Project, environment, fresh_copy

_BY_NAME = ("getattr", "setattr", "hasattr", "delattr", "patch", "object", "import_module")


@dataclass(frozen=True)
class Suggestion:
    file: str
    source: str

    @property
    def ids(self) -> list[str]:
        """pytest's id for each test or class that the source defines."""
        kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
        names = [node.name for node in _parsed(self.source).body if isinstance(node, kinds)]
        return [f"{self.file}::{name}" for name in names if name.lower().startswith("test")]

    @property
    def name(self) -> str:
        return ", ".join(self.ids) or f"{self.file}: {self.source[:60]!r}"

    def passes_in(self, result: Result) -> bool:
        passed = {test.partition("[")[0] for test in result.passed}
        passed |= {test.rpartition("::")[0] for test in passed}
        return bool(self.ids) and passed.issuperset(self.ids)


@dataclass(frozen=True)
class Checked:
    """`tests` and `edits` count what was checked. The rest name what went wrong."""

    tests: int
    failing: list[str]
    broken: list[str]
    private: list[str]
    edits: int
    missed: list[str]
    without_test: list[str]


def check(defendants: Sequence[dict], project: Project, parent: Path) -> Checked:
    """Paste every test into a copy of the project. It is in `parent`, and so is TMPDIR."""
    folder, options = fresh_copy(project, "pasted", parent), project.options
    variables = environment(folder / "src") | {"TMPDIR": str(parent), "HOME": str(parent)}

    def run(*runs: Run) -> list[Result]:
        return run_all(project.python, folder, variables, runs)

    def alone(test: Suggestion, edit: Edit | None = None) -> Run:
        return Run([*options, *test.ids], edit)

    suggested = {
        each["id"]: Suggestion(each["test_file"], each["test"])
        for each in defendants
        if each.get("test") and each.get("test_file")
    }
    escapes = [each for each in defendants if each["outcome"] == "escaped"]
    tests, suite = list(dict.fromkeys(suggested.values())), Run(project.arguments)
    [before] = run(suite)
    if before.status:
        raise SystemExit(f"The suite fails before any test is pasted, in {folder}.")
    helpers = {test.file: _defined_in(folder / _inside(test.file)) for test in tests}
    pasted = [test for test in tests if test.ids]
    for test in pasted:
        _paste(test, folder)
    # Of two tests with one name in a file, only the later one runs.
    uses = Counter(name for test in pasted for name in test.ids)
    hidden = {test for test in before.passed if test.partition("[")[0] in uses}
    unique = [test for test in pasted if all(uses[name] == 1 for name in test.ids)]
    # Each must also pass alone, or its failing alone on an edit would show nothing.
    after, *singly = run(suite, *map(alone, unique))
    passing = {
        test
        for test, result in zip(unique, singly, strict=True)
        if test.passes_in(after) and not result.status
    }
    edits = {each["id"]: edit for each in escapes if (edit := _edit_of(each))}
    tried = [name for name in edits if suggested.get(name) in passing]
    results = run(*(alone(suggested[name], edits[name]) for name in tried))
    shown = {name for name, result in zip(tried, results, strict=True) if result.status}
    private = {test: sorted(private_names(test.source) - helpers[test.file]) for test in tests}
    return Checked(
        tests=len(tests),
        failing=[test.name for test in tests if test not in passing],
        broken=sorted({*(_by_function(before) - _by_function(after)), *hidden}),
        private=[f"{test.name} ({', '.join(names)})" for test, names in private.items() if names],
        edits=len(edits),
        missed=[name for name in edits if name not in shown],
        without_test=[each["id"] for each in escapes if each["id"] not in suggested],
    )


def _by_function(result: Result) -> Counter[str]:
    """Cases that are made from a set have other names in each run."""
    return Counter(name.partition("[")[0] for name in result.passed)


def _defined_in(file: Path) -> set[str]:
    """Its variables, and the attributes that it sets on `self`."""
    symbols = symtable.symtable(text := file.read_text("utf-8"), file.name, "exec").get_symbols()
    own = re.findall(r"\bself\.(\w+) = ", text)
    return {*own, *(it.get_name() for it in symbols if it.is_assigned())}


def private_names(source: str) -> set[str]:
    return {
        part
        for name in _names_in(_parsed(source))
        for part in name.split(".")
        if part in ("__new__", "__dict__")
        or (part.startswith("_") and part != "_" and not (part[:2] == part[-2:] == "__"))
    }


def _names_in(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
                yield name
            case ast.ImportFrom(module=str(name)) | ast.keyword(arg=str(name)):
                yield name
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _BY_NAME:
                constants = (each.value for each in node.args[:2] if isinstance(each, ast.Constant))
                yield from (value for value in constants if isinstance(value, str))


def _parsed(source: str) -> ast.Module:
    """Source that is not Python defines no test, and so counts as one that fails."""
    try:
        return ast.parse(source)
    except SyntaxError:
        return ast.parse("")


def _inside(path: str) -> str:
    if Path(path).is_absolute() or ".." in Path(path).parts:
        raise SystemExit(f"The report names {path}, which is not relative to the project.")
    return path


def _paste(test: Suggestion, folder: Path) -> None:
    with (folder / _inside(test.file)).open("a", encoding="utf-8") as file:
        file.write(f"\n\n{test.source}\n")


def _edit_of(escape: dict) -> Edit | None:
    excerpt = escape.get("excerpt") or {}
    if not excerpt.get("span") or excerpt.get("instead") is None:
        return None
    return Edit(_inside(escape["location"].rpartition(":")[0]), excerpt["span"], excerpt["instead"])
