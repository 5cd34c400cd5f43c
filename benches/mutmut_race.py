"""Race `adlc gauntlet tests` against mutmut on real projects: `python -m benches.mutmut_race`.

The first run installs mutmut and the projects' sdists under .cache/mutmut-race. Both tools get a
fresh copy of the project, the same functions, the same tests and the same number of workers.
What each let through is saved there too, as NAME-adlc.json and NAME-mutmut.txt.
"""

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tarfile
import time
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache" / "mutmut-race"
PYTHON = CACHE / "venv" / "bin" / "python"
TOOLS = ["mutmut==3.10.0", "pytest", "freezegun"]
JOBS = str(os.cpu_count())


@dataclass(frozen=True)
class Project:
    name: str
    version: str
    source: str
    files: tuple[str, ...]
    tests: tuple[str, ...]


PROJECTS = [
    Project(
        "inflection", "0.6.1", "inflection", ("inflection/__init__.py",), ("test_inflection.py",)
    ),
    Project(
        "humanize",
        "4.17.0",
        "src",
        ("src/humanize/number.py",),
        # That one test runs a shell script, and no code of the module.
        ("tests/test_number.py", "tests/test_i18n.py", "-k", "not update_translations"),
    ),
]


def install() -> None:
    done = CACHE / "venv" / "installed"
    if not done.exists():
        subprocess.run([sys.executable, "-m", "venv", CACHE / "venv"], check=True)
        needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
        subprocess.run([PYTHON, "-m", "pip", "install", "-q", *TOOLS, *needs], check=True)
        done.touch()
    for project in PROJECTS:
        if not sdist(project).exists():
            pin = f"{project.name}=={project.version}"
            options = ["-q", "--no-deps", "--no-binary", project.name, "-d", CACHE]
            subprocess.run([PYTHON, "-m", "pip", "download", *options, pin], check=True)


def sdist(project: Project) -> Path:
    return CACHE / f"{project.name}-{project.version}.tar.gz"


def fresh_copy(project: Project, tool: str) -> Path:
    folder = CACHE / tool / f"{project.name}-{project.version}"
    shutil.rmtree(folder, ignore_errors=True)
    with tarfile.open(sdist(project)) as archive:
        archive.extractall(folder.parent, filter="data")
    return folder


def timed(arguments: list[str], folder: Path, *statuses: int) -> tuple[float, float]:
    """Seconds on the clock, and on the processors."""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    # mutmut imports the project again and again, and should have its bytecode.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(
        [PYTHON, "-m", *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    seconds, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in statuses:
        sys.exit(f"{arguments[0]} failed in {folder}\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return seconds, sum(after[:2]) - sum(before[:2])


def run_mutmut(project: Project) -> tuple[tuple[float, float], Counter[str], list[str]]:
    """Its times, its outcomes, and the functions that it mutated."""
    folder = fresh_copy(project, "mutmut")
    settings = {
        "source_paths": [project.source],
        "only_mutate": project.files,
        "pytest_add_cli_args_test_selection": project.tests,
    }
    with (folder / "pyproject.toml").open("a") as file:
        file.write("\n[tool.mutmut]\n")
        file.writelines(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    times = timed(["mutmut", "run", "--max-children", JOBS], folder, 0)
    command = [PYTHON, "-m", "mutmut", "results", "--all", "true"]
    listing = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    (CACHE / f"{project.name}-mutmut.txt").write_text(listing)
    mutants = re.findall(r"(\S+)\.x_(\w+)__mutmut_\d+: (.+)", listing)
    functions = dict.fromkeys(f"{module}:{function}" for module, function, _ in mutants)
    return times, Counter(outcome for *_, outcome in mutants), list(functions)


def run_adlc(project: Project, functions: list[str]) -> tuple[tuple[float, float], Counter[str]]:
    report = CACHE / f"{project.name}-adlc.json"
    options = ["--jobs", JOBS, "--json", str(report), "--", *project.tests]
    arguments = ["adlc", "gauntlet", "tests", *functions, *options]
    times = timed(arguments, fresh_copy(project, "adlc"), 0, 1)
    return times, Counter(d["outcome"] for d in json.loads(report.read_text())["defendants"])


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[project.name for project in PROJECTS])
    only = parser.parse_args().only
    install()
    row("project", "functions", "tool", "seconds", "CPU seconds", "outcomes")
    row(*["---"] * 6)
    for project in PROJECTS:
        if only not in (None, project.name):
            continue
        theirs, mutants, functions = run_mutmut(project)
        ours, defendants = run_adlc(project, functions)
        for tool, times, outcomes in (("mutmut", theirs, mutants), ("adlc", ours, defendants)):
            counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
            seconds = (f"{t:.1f}" for t in times)
            row(f"{project.name} {project.version}", len(functions), tool, *seconds, counts)
        ratios = (f"{a / b:.2f}" for a, b in zip(ours, theirs, strict=True))
        share = defendants["inconclusive"] / defendants.total()
        row("", "", "adlc / mutmut", *ratios, f"{share:.0%} of defendants inconclusive")


if __name__ == "__main__":
    main()
