"""The projects of the race against mutmut, the environment that they run in, and its timer."""

import ctypes
import os
import platform
import resource
import shutil
import struct
import subprocess
import sys
import tarfile
import time
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache" / "mutmut-race"
PYTHON = CACHE / "venv" / "bin" / "python"
# The labels name mutants by number, so they hold for this version only.
MUTMUT = "mutmut==3.10.0"
FOR_TESTS = ("pytest", "pytest-cov", "freezegun")
JOBS = "2"
_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}


@dataclass(frozen=True)
class Project:
    """Both tools give pytest `options` and `selection`. `for_mutmut` changes no test.

    One that `needs` packages has an environment of its own.
    """

    name: str
    version: str
    selection: tuple[str, ...] = ("tests",)
    options: tuple[str, ...] = ()
    for_mutmut: dict[str, object] = field(default_factory=dict)
    needs: tuple[str, ...] = ()

    @property
    def package(self) -> str:
        return self.name.replace("-", "_")

    @property
    def python(self) -> Path:
        return CACHE / f"venv-{self.name}" / "bin" / "python" if self.needs else PYTHON

    @property
    def arguments(self) -> list[str]:
        return [*self.selection, *self.options]

    @property
    def sdist(self) -> Path:
        return CACHE / f"{self.package}-{self.version}.tar.gz"


# By default mutmut runs the suite twice in one process, and some tests of semver and humanize use
# up their parameters. Its fork server only collects, so every test stays in, and a mutant still
# costs one fork.
_FORK_SERVER = {"process_isolation": "forkserver"}
# pytest escapes a "°" in an id again at each collection. mutmut then cannot find that test, and
# gives no verdict on the functions that it reaches.
_PLAIN_IDS = ["-o", "disable_test_id_escaping_and_forfeit_all_rights_to_community_support=true"]

PROJECTS = {
    project.name: project
    for project in (
        Project(
            "semver",
            "3.0.4",
            options=("--no-cov",),
            for_mutmut=_FORK_SERVER | {"also_copy": [".pytest.ini"]},
        ),
        Project("cachetools", "7.0.6"),
        Project(
            "humanize",
            "4.17.0",
            # The benchmarks need a plugin, and the other test runs a maintainer's shell script.
            # The sdist comes with its locales compiled.
            ("tests", "--ignore=tests/test_benchmarks.py", "-k", "not update_translations"),
            for_mutmut=_FORK_SERVER | {"pytest_add_cli_args": _PLAIN_IDS},
        ),
        Project("isodate", "0.7.2"),
    )
}


@dataclass(frozen=True)
class Times:
    seconds: float
    cpu: float


def install(projects: Iterable[Project] = PROJECTS.values()) -> None:
    ours = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for project in projects:
        pip, venv = [project.python, "-m", "pip"], project.python.parent.parent
        packages, installed = [*(project.needs or (MUTMUT, *FOR_TESTS)), *ours], venv / "installed"
        if not installed.exists():
            subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        if not installed.exists() or installed.read_text().splitlines() != packages:
            subprocess.run([*pip, "install", "-q", *packages], check=True)
            installed.write_text("\n".join(packages))
        if not project.sdist.exists():
            options = ["-q", "--no-deps", "--no-binary", project.name, "-d", CACHE]
            pin = f"{project.name}=={project.version}"
            subprocess.run([*pip, "download", *options, pin], check=True)


def fresh_copy(project: Project, purpose: str, parent: Path = CACHE) -> Path:
    folder = parent / purpose / f"{project.package}-{project.version}"
    shutil.rmtree(folder, ignore_errors=True)
    with tarfile.open(project.sdist) as archive:
        archive.extractall(folder.parent, filter="data")
    return folder


def environment(*import_paths: Path) -> dict[str, str]:
    # Every tool imports the project again and again, and should have its bytecode.
    paths = os.pathsep.join(map(str, import_paths))
    return os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": paths}


def timed(words: list[str], folder: Path, statuses: tuple[int, ...], *import_paths: Path) -> Times:
    """Run a command, and count the CPU time of its whole process tree.

    getrusage misses a process that nobody waits for, as when a PID namespace ends. The kernel's
    task clock sees those, but not the cost of a process's exit. So the larger of the two counts.
    """
    task_clock = _open_task_clock()
    before, began = _cpu_of_children(), time.perf_counter()
    done = subprocess.run(
        words, cwd=folder, env=environment(*import_paths), capture_output=True, text=True
    )
    seconds, cpu = time.perf_counter() - began, _cpu_of_children() - before
    if task_clock is None:
        print("No task clock here: CPU time may leave out confined workers.", file=sys.stderr)
    else:
        with open(task_clock, "rb", buffering=0) as counter:
            counted = struct.unpack("Q", counter.read(8))[0] / 1e9
        if counted > 1.1 * cpu:
            print(f"getrusage saw only {cpu:.1f} of {counted:.1f} CPU seconds.", file=sys.stderr)
        cpu = max(cpu, counted)
    if done.returncode not in statuses:
        output = f"{done.stdout[-3000:]}{done.stderr[-3000:]}"
        sys.exit(f"{' '.join(words)} exited {done.returncode} in {folder}\n{output}")
    return Times(seconds, cpu)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _open_task_clock() -> int | None:
    """A counter of nanoseconds for the programs that this process starts, and their children."""
    if sys.platform != "linux" or platform.machine() not in _PERF_EVENT_OPEN:
        return None
    software, size, task_clock, close_on_exec = 1, 64, 1, 8
    # Without exclude_kernel the call needs privileges; this clock counts kernel time either way.
    disabled, inherit, exclude_kernel, enable_on_exec = 1, 1 << 1, 1 << 5, 1 << 12
    flags = disabled | inherit | exclude_kernel | enable_on_exec
    event = struct.pack("IIQ24xQ16x", software, size, task_clock, flags)
    call = _PERF_EVENT_OPEN[platform.machine()]
    descriptor = ctypes.CDLL(None).syscall(call, event, 0, -1, -1, close_on_exec)
    return descriptor if descriptor >= 0 else None
