"""How a launcher that starts in the workspace still finds the caller's project, unchanged."""

import hashlib
import os
from pathlib import Path

from adlc.arena.caches import cache_folder
from adlc.model.launchers import Launch, find_upwards
from adlc.model.mentions import absolute_search_path


def uv_options(launch: Launch) -> list[str]:
    """Options with which `uv run` uses the project but writes neither its lock nor its .venv."""
    given = {word.partition("=")[0] for word in launch.words}
    root = _uv_project(launch)
    options = [] if "--project" in given else ["--project", str(root)]
    settled = given & {"--no-project", "--no-sync", "--isolated"}
    if settled or find_upwards(root, "pyproject.toml") is None:
        return options
    lock = find_upwards(root, "uv.lock")
    if lock is None:
        return [*options, "--isolated"]
    if _has_environment(lock) and not given & {"--extra", "--all-extras", "--group", "--python"}:
        return [*options, "--no-sync"]
    return options if given & {"--frozen", "--locked"} else [*options, "--frozen"]


def project_variables(launch: Launch) -> dict[str, str]:
    base = launch.base
    variables = {"PYENV_DIR": str(base), "RBENV_DIR": str(base)}
    inherited = absolute_search_path(os.environ.get("PYTHONPATH", ""), base)
    if search := [*([str(base)] if launch.imports else []), *filter(None, [inherited])]:
        variables["PYTHONPATH"] = os.pathsep.join(search)
    if launch.imports:
        # Otherwise a file in the workspace would come before the caller's module.
        variables["PYTHONSAFEPATH"] = "1"
    if "node" in launch.families and (settings := find_upwards(base, "tsconfig.json")):
        variables["TSX_TSCONFIG_PATH"] = variables["TS_NODE_PROJECT"] = str(settings)
    if launch.uv_run is not None and "--frozen" in (*launch.words, *uv_options(launch)):
        if not {"--no-sync", "--isolated"} & {*launch.words, *uv_options(launch)}:
            name = hashlib.sha256(os.fsencode(_uv_project(launch))).hexdigest()[:16]
            variables["UV_PROJECT_ENVIRONMENT"] = str(cache_folder() / "uv-projects" / name)
    return variables


def _uv_project(launch: Launch) -> Path:
    for word, following in zip(launch.words, (*launch.words[1:], ""), strict=True):
        option, _, value = word.partition("=")
        if option == "--project":
            return Path(value or following)
    return launch.base


def _has_environment(lock: Path) -> bool:
    return (lock.parent / ".venv" / "pyvenv.cfg").is_file()
