"""How a launcher that starts in the workspace still finds the caller's project, unchanged."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from adlc.model.documents import read_json
from adlc.sandbox.foreign import is_foreign_venv
from adlc.sandbox.launchers import Launch, find_upwards
from adlc.sandbox.linux import IS_LINUX
from adlc.sandbox.mentions import absolute_search_path


def relocate(launch: Launch, cache: Path) -> tuple[list[str], dict[str, str]]:
    """The launcher's words, and the variables that it needs."""
    base = launch.base
    words = _local_npx_package(launch) or list(launch.words)
    variables = {"PYENV_DIR": str(base), "RBENV_DIR": str(base)}
    if launch.imports:
        inherited = absolute_search_path(os.environ.get("PYTHONPATH", ""), base)
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(base), inherited]))
        # Otherwise a file in the workspace would come before the caller's module.
        variables["PYTHONSAFEPATH"] = "1"
    if "node" in launch.families and (settings := find_upwards(base, "tsconfig.json")):
        variables["TSX_TSCONFIG_PATH"] = variables["TS_NODE_PROJECT"] = str(settings)
    if launch.uv_run is not None:
        project = _uv_project(launch)
        words[launch.uv_run : launch.uv_run] = _uv_options(launch, project)
        if "--no-sync" not in words:
            name = hashlib.sha256(os.fsencode(project)).hexdigest()[:16]
            variables["UV_PROJECT_ENVIRONMENT"] = str(cache / "uv-projects" / name)
    return words, variables


def _local_npx_package(launch: Launch) -> list[str] | None:
    """`npx ./folder` as the script that it would run, since npx sets modes in that folder."""
    folder = Path(launch.words[-1])
    if Path(launch.words[0]).name != "npx" or not os.path.isabs(folder):
        return None
    if not os.path.isfile(folder / "package.json"):
        return None
    match read_json(folder / "package.json"):
        case {"bin": str(script)}:
            return ["node", str(folder / script)]
        case {"bin": dict(scripts)} if len(scripts) == 1:
            return ["node", str(folder / str(*scripts.values()))]
    return None


def _uv_options(launch: Launch, project: Path) -> list[str]:
    """Options with which `uv run` uses the project but writes neither its lock nor its .venv."""
    given = {word.partition("=")[0] for word in launch.words}
    options = [] if "--project" in given else ["--project", str(project)]
    settled = given & {"--no-project", "--no-sync", "--isolated"} or _is_standalone(launch)
    if settled or find_upwards(project, "pyproject.toml") is None:
        return options
    lock = find_upwards(project, "uv.lock")
    if lock is None:
        return [*options, "--isolated"]
    wants_more = given & {"--extra", "--all-extras", "--group", "--package", "--python"}
    if _is_usable(lock.parent / ".venv") and not wants_more:
        return [*options, "--no-sync"]
    return options if given & {"--frozen", "--locked"} else [*options, "--frozen"]


def _is_usable(venv: Path) -> bool:
    return os.path.isfile(venv / "pyvenv.cfg") and not (IS_LINUX and is_foreign_venv(venv))


def _is_standalone(launch: Launch) -> bool:
    """Whether uv is given a script that lists its own dependencies, and so ignores the project."""
    script = launch.words[-1]
    if "python" in launch.families or not os.path.isabs(script) or not os.path.isfile(script):
        return False
    with suppress(OSError), open(script, "rb") as source:
        return b"# /// script" in source.read(1 << 16)
    return False


def _uv_project(launch: Launch) -> Path:
    for word, following in zip(launch.words, (*launch.words[1:], ""), strict=True):
        option, _, value = word.partition("=")
        if option == "--project":
            return Path(value or following)
    return launch.base
