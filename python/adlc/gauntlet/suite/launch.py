"""Run the worker in a copy of the project, and bring back its result."""

import importlib.util
import json
import os
import shutil
import site as python_site
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from adlc.arena.site import Site
from adlc.config.gauntlet import SuiteSettings
from adlc.engine.pool import processors
from adlc.gauntlet import verdict
from adlc.gauntlet.confined import WorkerEnding, choose_confinement, run_worker
from adlc.gauntlet.credentials import credentials_around
from adlc.gauntlet.network import refusals, sealed
from adlc.gauntlet.suite import redirect
from adlc.gauntlet.suite.events import EventReader
from adlc.gauntlet.suite.job import Folders, Job
from adlc.gauntlet.suite.project_copy import ProjectCopy, project_around
from adlc.gauntlet.suite.since import changed_lines
from adlc.gauntlet.suite.targets import Target
from adlc.model.errors import AdlcError, InputError
from adlc.model.gauntlet import GauntletProgress, GauntletResult
from adlc.model.secret import Redactor

_USAGE_ERROR = 4
_LOG_SHOWN = 2000
_UNCONFINED = "nothing confines the tests: they run in a copy, but can change any file by its path"


def run_suite_gauntlet(
    settings: SuiteSettings,
    *,
    progress: Callable[[GauntletProgress], object] = lambda _: None,
    warn: Callable[[str], object] = lambda _: None,
    stopped: Callable[[GauntletResult], object] = lambda _: None,
) -> GauntletResult:
    """Judge the current folder's suite. A signal gives `stopped` the rulings so far, and raises."""
    began = time.monotonic()
    parsed = tuple(map(Target.parse, settings.targets))
    if importlib.util.find_spec("pytest") is None:
        raise AdlcError(
            "`adlc gauntlet tests` runs your suite with pytest, which is not installed beside "
            "adlc; install adlc into the environment that runs your tests, or `pip install pytest`"
        )
    project = project_around(Path.cwd())
    changed = changed_lines(settings.since, Path.cwd()) if settings.since else None
    allow_write = [path.resolve() for path in settings.allow_write]
    for path in allow_write:
        if Path.cwd().is_relative_to(path):
            raise InputError(f"--allow-write {path} would open your project; name a smaller folder")
    confinement = choose_confinement("your tests", unconfined=settings.unconfined)
    confined = confinement.confines
    if not confined:
        warn(_UNCONFINED)
    redacted = Redactor(credentials_around(project))
    with Site() as site, sealed(site, settings.network, settings.allow_hosts) as seal:
        folders = Folders.made_in(str(site.tree))
        left_out = [site.path, *allow_write, *(path.resolve() for path in settings.no_copy)]
        copy = ProjectCopy(project, folders.root, left_out, links=confined)
        events = site.scratch / "events"
        with open(events, "ab") as written, open(events, "rb") as read:
            job = Job(
                targets=parsed,
                pytest_args=tuple(map(copy.redirected, settings.pytest_args)),
                folder=folders.root + os.getcwd(),
                folders=folders,
                jobs=settings.jobs or processors(),
                overlaps_waits=not settings.jobs,
                timeout=settings.timeout,
                writes_outside=bool(allow_write),
                without=frozenset(settings.without),
                changed=changed,
                shard=settings.shard,
                events=written.fileno(),
            )
            reader = EventReader(read, lambda text: redacted(_with_real_paths(text, folders)))
            environment = _environment(job, project, copy)
            if not settings.keep_home:
                environment = _with_new_home(environment, folders.home)

            def result(cut_by: str | None = None) -> GauntletResult:
                found = reader.result(cut_by)
                notes = (*found.notes, *([] if confined else [_UNCONFINED]), *refusals(seal))
                return replace(found, shard=settings.shard, notes=notes)

            def meanwhile() -> None:
                progress(reader.progress())
                if settings.max_time and time.monotonic() > began + settings.max_time:
                    raise TimeoutError

            try:
                ending = run_worker(
                    job.command(folders.tmp),
                    environment,
                    job.folder,
                    site,
                    confinement,
                    seal=seal,
                    allow_write=allow_write,
                    descriptors=[job.events],
                    meanwhile=meanwhile,
                )
            except TimeoutError:
                return result("--max-time")
            except (KeyboardInterrupt, SystemExit):
                stopped(result("a signal"))
                raise
            try:
                _check(ending, folders)
            except AdlcError as error:
                raise type(error)("\n".join([redacted(str(error)), *refusals(seal)])) from None
            return result()


def _check(ending: WorkerEnding, folders: Folders) -> None:
    said = _with_real_paths(ending.output, folders)[-_LOG_SHOWN:].strip()
    death = f"the process that loads the suite died with status {ending.status}\n{said}"
    if (status := verdict.read(_with_real_paths(ending.verdict, folders), death)) is not None:
        error = InputError if status == _USAGE_ERROR else AdlcError
        raise error(f"pytest stopped before it ran a test\n{said}")


def _environment(job: Job, project: Path, copy: ProjectCopy) -> dict[str, str]:
    folders = job.folders
    call = f"\ninstall({str(project)!a}, {folders.root!a})\n"
    Path(folders.startup, "sitecustomize.py").write_text(Path(redirect.__file__).read_text() + call)
    given = {name: copy.redirected(value) for name, value in os.environ.items()}
    given.pop("PYTEST_DEBUG_TEMPROOT", None)
    return {
        "PYTHONHASHSEED": "0",
        **given,
        "PYTHONPATH": os.pathsep.join(filter(None, [folders.startup, given.get("PYTHONPATH")])),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PWD": job.folder,
        "TMPDIR": folders.tmp,
        "COVERAGE_FILE": os.path.join(folders.cache, "coverage"),
        "HYPOTHESIS_STORAGE_DIRECTORY": os.path.join(folders.cache, "hypothesis"),
    }


def _with_new_home(environment: dict[str, str], home: str) -> dict[str, str]:
    # Many suites commit to a repository of their own, which takes an identity.
    with suppress(OSError):
        shutil.copyfile(Path.home() / ".gitconfig", Path(home, ".gitconfig"))
    below_home = {f"XDG_{kind}_HOME" for kind in ("CACHE", "CONFIG", "DATA", "STATE")}
    kept = {name: value for name, value in environment.items() if name not in below_home}
    return kept | {"HOME": home, "PYTHONUSERBASE": python_site.getuserbase()}


def _with_real_paths(text: str, folders: Folders) -> str:
    for thrown_away, real in ((folders.root, ""), (folders.home, str(Path.home()))):
        text = text.replace(json.dumps(thrown_away)[1:-1], json.dumps(real)[1:-1])
    return text
