"""What mutmut lets through, and the labels in benches/mutmut_labels that say what each one changes.

    python -m benches.mutmut_survivors NAME [--label LABEL] [--apply]

lists the survivors of mutmut's saved run on a project. `--apply` writes each into the source and
runs the whole suite, and exits 1 unless it fails for just those that are labelled `caught`.

The labels are a model's. `behaviour`: some public use gives another result, error type, warning,
output or state. `message`: only a text changes. `equivalent`: no public use can tell. `caught`: the
suite does fail on the edit, and mutmut missed that.
"""

import argparse
import json
import re
import subprocess
import sys
import tomllib
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from benches.edited_runs import Edit, Run, run_all
from benches.mutmut_projects import (
    CACHE,
    JOBS,
    PROJECTS,
    PYTHON,
    Project,
    Times,
    environment,
    fresh_copy,
    install,
    timed,
)

LABELS = ("behaviour", "message", "equivalent", "caught")
"""
behaviour: some use of the public interface gives another result, type of error, category or
    location of a warning, output or state.
message: only the text of an error, a warning, a log or help changes.
equivalent: no public use can tell, except by speed or memory.
caught: the suite fails when the edit is written into the source, and mutmut missed that.

A name is public if neither it nor its module starts with an underscore.
"""
LABEL_FILES = Path(__file__).with_name("mutmut_labels")


@dataclass(frozen=True)
class Survivor:
    """mutmut's mutant `number` of `function`, which is `module:qualname`."""

    function: str
    number: int
    edit: Edit

    @property
    def name(self) -> str:
        return f"{self.function} {self.number}"

    @property
    def locations(self) -> set[str]:
        first, _, last, _ = self.edit.span
        return {f"{self.edit.path}:{line}" for line in range(first, last + 1)}


@dataclass(frozen=True)
class MutmutRun:
    times: Times
    outcomes: Counter[str]
    survivors: tuple[Survivor, ...]


def mutmut_run(project: Project, *, reuse: bool) -> MutmutRun:
    saved = CACHE / f"{project.name}-mutmut.json"
    if not (reuse and saved.exists()):
        folder = _configured_copy(project)
        times = timed([str(PYTHON), "-m", "mutmut", "run", "--max-children", JOBS], folder, (0,))
        saved.write_text(json.dumps({"times": asdict(times), **_results_in(folder)}))
    found = json.loads(saved.read_text())
    survivors = (Survivor(**each | {"edit": Edit(**each["edit"])}) for each in found["survivors"])
    return MutmutRun(Times(**found["times"]), Counter(found["outcomes"]), tuple(survivors))


def labels_of(project: Project) -> dict[str, str]:
    """The label for each survivor's name."""
    path, labels = LABEL_FILES / f"{project.name}.toml", {}
    for module, groups in tomllib.loads(path.read_text()).items():
        for group, text in groups.items():
            (qualname, *ranges), label = group.split(), text.partition(":")[0]
            if label not in LABELS:
                sys.exit(f"{path}: the label of {group} is not one of {', '.join(LABELS)}.")
            for first, _, last in (each.partition("-") for each in ranges):
                for number in range(int(first), int(last or first) + 1):
                    if (name := f"{module}:{qualname} {number}") in labels:
                        sys.exit(f"{path}: {name} has two labels.")
                    labels[name] = label
    return labels


def _configured_copy(project: Project) -> Path:
    folder = fresh_copy(project, "mutmut")
    settings = project.for_mutmut | {
        "source_paths": ["src"],
        "pytest_add_cli_args_test_selection": project.selection,
        "pytest_add_cli_args": [
            *project.options,
            *project.for_mutmut.get("pytest_add_cli_args", ()),
        ],
    }
    with (folder / "pyproject.toml").open("a") as file:
        file.write("\n[tool.mutmut]\n")
        file.writelines(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    return folder


def _results_in(folder: Path) -> dict[str, object]:
    words = [PYTHON, "-m", "mutmut", "results", "--all", "true"]
    listing = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stdout
    outcomes = dict(re.findall(r"(\S+__mutmut_\d+): (.+)", listing))
    if not outcomes or "not checked" in outcomes.values():
        sys.exit(f"mutmut did not check every mutant in {folder}.")
    survivors = []
    for path in sorted(folder.glob("src/**/*.py")):
        survivors += _survivors_in(folder, path.relative_to(folder), outcomes)
    return {"outcomes": Counter(outcomes.values()), "survivors": list(map(asdict, survivors))}


def _survivors_in(folder: Path, path: Path, outcomes: dict[str, str]) -> list[Survivor]:
    """mutmut keeps a copy of the function for each mutant, and an index of those copies."""
    mutated = folder / "mutants" / path
    places = json.loads(Path(f"{mutated}.meta").read_text())["source_span_by_key"]
    if not (names := [name for name in places if outcomes[name] == "survived"]):
        return []
    index = json.loads(Path(f"{mutated}.spans").read_text())["spans"]
    lines, source = mutated.read_text("utf-8").split("\n"), (folder / path).read_text("utf-8")

    def after_name(copy: str) -> str:
        first, last = index[copy]
        return "\n".join(lines[first - 1 : last]).partition(f"def {copy}")[2].rstrip()

    survivors = []
    for name in names:
        module, _, copy = name.rpartition(".")
        stem, _, number = copy.rpartition("__mutmut_")
        qualname, original = stem[2:].replace("ǁ", "."), after_name(f"{stem}__mutmut_orig")
        # Two functions can have the same text, so take the one that reaches the mutant's line.
        starts = (match.start() for match in re.finditer(re.escape(original), source))
        start = max(at for at in starts if source.count("\n", 0, at) < places[name][0])
        edited = source[:start] + after_name(copy) + source[start + len(original) :]
        edit = _difference(path, source, edited)
        survivors.append(Survivor(f"{module}:{qualname}", int(number), edit))
    return survivors


def _difference(path: Path, source: str, edited: str) -> Edit:
    """The edit of whole lines that turns one text into the other."""
    old, new = source.split("\n"), edited.split("\n")
    head = _shared_start(old, new)
    tail = _shared_start(old[:head:-1], new[head:][::-1])
    last, kept = len(old) - tail, new[head : len(new) - tail]
    return Edit(str(path), (head + 1, 0, last, len(old[last - 1])), "\n".join(kept))


def _shared_start(old: list[str], new: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _caught(project: Project, folder: Path, survivors: list[Survivor]) -> set[str]:
    runs = [Run([*project.arguments, "-x"], edit) for edit in (None, *(s.edit for s in survivors))]
    clean, *results = run_all(PYTHON, folder, environment(folder / "src"), runs)
    if clean.status:
        sys.exit(f"The suite fails with no edit, in {folder}.")
    return {s.name for s, result in zip(survivors, results, strict=True) if result.status}


def _described(survivor: Survivor, folder: Path) -> str:
    path, (first, _, last, _) = survivor.edit.path, survivor.edit.span
    old = (folder / path).read_text("utf-8").split("\n")[first - 1 : last]
    old, new = (" ".join(map(str.strip, text)) for text in (old, survivor.edit.instead.split("\n")))
    return f"{survivor.name}  {path}:{first}  {old}  ->  {new or '(nothing)'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=PROJECTS)
    parser.add_argument("--label", choices=(*LABELS, "none"), help="only those with this label")
    parser.add_argument("--apply", action="store_true")
    chosen = parser.parse_args()
    install()
    project = PROJECTS[chosen.name]
    labels, folder = labels_of(project), fresh_copy(project, "survivors")
    survivors = [
        survivor
        for survivor in mutmut_run(project, reuse=True).survivors
        if chosen.label in (None, labels.get(survivor.name, "none"))
    ]
    if not chosen.apply:
        for survivor in survivors:
            print(f"{labels.get(survivor.name, 'none')}  {_described(survivor, folder)}")
        return
    caught = _caught(project, folder, survivors)
    wrong = [s for s in survivors if (s.name in caught) != (labels.get(s.name) == "caught")]
    for survivor in wrong:
        print(f"{survivor.name}: the suite {'fails' if survivor.name in caught else 'passes'}")
    print(f"{len(caught)} of {len(survivors)} fail the suite; {len(wrong)} labels disagree")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
