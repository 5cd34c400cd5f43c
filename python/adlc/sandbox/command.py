"""A server's command, checked once and made to work from inside the arena."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from adlc.model.errors import InputError, ServerError
from adlc.sandbox import mentions
from adlc.sandbox.caches import Cache
from adlc.sandbox.launchers import Launch, find_upwards
from adlc.sandbox.layout import is_system
from adlc.sandbox.projects import relocate


@dataclass(frozen=True)
class Command:
    """What to start. `{project}` is filled in; the other placeholders wait for an arena."""

    words: tuple[str, ...]
    launcher_words: tuple[str, ...]  # those before the server's own arguments
    env: Mapping[str, str] = field(hash=False)
    cwd: str | None
    project: Path
    launcher_env: Mapping[str, str] = field(hash=False)  # what finds the project from elsewhere
    node_modules: Path | None
    escapes_confinement: bool
    starts_in_workspace: bool
    notes: tuple[str, ...]  # what the user should be told about how the server starts
    used: frozenset[str]
    real_paths: tuple[str, ...]  # the user's own files, folders and programs that it is pointed at
    cache: Cache = field(compare=False)

    @classmethod
    def parse(
        cls,
        words: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        project: Path,
    ) -> Self:
        """Read a command as typed in the folder `project`.

        Raises `InputError` if it would point the server at real data, and `ServerError` if its
        program is missing.
        """
        project = Path(os.path.abspath(project))
        env = env or {}
        _check_text(words, env, cwd)
        here = {"project": str(project)}
        folder = _folder(cwd, project)
        base = Path(folder) if folder and not mentions.has_placeholder(folder) else project
        launch = Launch(words, base)
        env = {**env, **launch.env}
        _refuse_real_paths(launch, env)
        used = mentions.placeholders("\0".join([*words, *env.values()]))

        # Read again, so that `--directory {project}/x` is treated like `--directory x`.
        launch = Launch([mentions.fill(word, here) for word in words], base)
        env = {name: mentions.fill(value, here) for name, value in env.items()}
        for name in filter(mentions.is_tooling, env):
            env[name] = mentions.absolute_search_path(env[name], launch.base)
        # A script's path says whose code it is. A package's name does only with its project.
        has_script = any(os.path.isabs(it) and os.path.isfile(it) for it in launch.words[1:])
        cache = Cache([*launch.words, "" if has_script else str(launch.base)])
        own, launcher_env = relocate(launch, cache.folder)
        own[0] = _find_program(own[0], env, launch.base)
        if "PYTHONPATH" in env and "PYTHONPATH" in launcher_env:
            env["PYTHONPATH"] = f"{launch.base}{os.pathsep}{env['PYTHONPATH']}"
        is_node = "node" in launch.families
        return cls(
            words=(*own, *launch.arguments),
            launcher_words=tuple(own),
            env=env,
            cwd=str(launch.task) if launch.starts_at_task else folder,
            project=project,
            launcher_env=launcher_env,
            node_modules=find_upwards(launch.base, "node_modules") if is_node else None,
            escapes_confinement=launch.elsewhere,
            starts_in_workspace=not (launch.task or launch.elsewhere)
            and folder in (None, "{workspace}"),
            notes=_notes(launch),
            used=frozenset(used),
            real_paths=_real_paths(launch, env, folder, project),
            cache=cache,
        )

    def uses(self, placeholder: str) -> bool:
        """Whether the words or the variables hold `{placeholder}`."""
        return placeholder in self.used


def _check_text(words: Sequence[str], env: Mapping[str, str], cwd: str | None) -> None:
    if not words or not words[0]:
        raise InputError("the server's command is empty; put it after --")
    for name in env:
        if not name or "=" in name:
            raise InputError(f"{name!r} cannot be the name of an environment variable")
    for text in (*words, *env, *env.values(), cwd or ""):
        try:
            if b"\0" in os.fsencode(text):
                raise InputError(f"the server's command holds a NUL character in {text!r}")
        except UnicodeEncodeError:
            raise InputError(f"{text!r} in the server's command is not valid text") from None


def _folder(cwd: str | None, project: Path) -> str | None:
    if cwd is None:
        return None
    cwd = mentions.fill(cwd, {"project": str(project)})
    if mentions.has_placeholder(cwd):
        return cwd
    folder = mentions.absolute(cwd, project)
    if not os.path.isdir(folder):
        raise InputError(f"--cwd names {folder}, which is not a folder")
    return folder


def _refuse_real_paths(launch: Launch, env: Mapping[str, str]) -> None:
    for word, found in zip(launch.arguments, launch.real_paths(), strict=True):
        for mention in found:
            raise _refusal(f"the argument {word!r}", mention.path)
    for name, value in env.items():
        for mention in mentions.in_variable(name, value, launch.base):
            raise _refusal(f"the variable {name}", mention.path)
    for path in launch.real_paths_in_code():
        raise _refusal("the shell's code", path)


def _real_paths(
    launch: Launch, env: Mapping[str, str], folder: str | None, project: Path
) -> tuple[str, ...]:
    """Any that was not written from `{project}` has been refused by now."""
    in_code = (word for word in launch.shell_words if str(project) in word)
    found = [
        *launch.real_paths(),
        *(mentions.in_argument(word, launch.base) for word in in_code),
        *(mentions.in_variable(name, value, launch.base) for name, value in env.items()),
    ]
    folders = [str(it) for it in (folder, launch.task) if it and os.path.isabs(it)]
    programs = (it for it in launch.programs if not is_system(it))
    return (*folders, *programs, *(mention.path for each in found for mention in each))


def _refusal(place: str, path: str) -> InputError:
    return InputError(
        f"{place} names a real path, {path}, and adlc makes calls that overwrite and delete. "
        "Write {workspace} in its place for a disposable folder, and add --fixture DIR to fill "
        "that with a copy of your files. For something that the server only reads, such as its "
        "settings, write the path from {project}, which is the current folder."
    )


def _find_program(program: str, env: Mapping[str, str], base: Path) -> str:
    if mentions.has_placeholder(program):
        return program
    search = env.get("PATH", os.environ.get("PATH", os.defpath))
    if found := shutil.which(program, path=mentions.absolute_search_path(search, base)):
        return mentions.absolute(found, base)
    if os.path.isdir(program) and "/" in program:
        raise ServerError(f"cannot start the server: {program} is a folder")
    if os.path.exists(program) and "/" in program:
        raise ServerError(
            f"cannot start the server: {program} is not executable. "
            "Put its interpreter before it, or run chmod +x on it."
        )
    hint = ""
    if " " in program:
        hint = " Give the command as separate words, without quotes round the whole."
    elif os.path.isfile(base / program):
        hint = f" For the file in this folder, write ./{program} or put its interpreter before it."
    where = "" if "/" in program else " on PATH"
    raise ServerError(f"cannot start the server: {program!r} was not found{where}.{hint}")


def _notes(launch: Launch) -> tuple[str, ...]:
    if not launch.task:
        return ()
    return (
        "A task or package script starts in its project's folder, not in the workspace, so "
        "relative paths may lead where adlc does not watch. Give its own command instead.",
    )
