"""Which words of a command start the server, and which are the server's own arguments."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from adlc.model.documents import read_json
from adlc.model.errors import InputError
from adlc.sandbox.launcher_table import Launcher, launcher_named, runs_elsewhere
from adlc.sandbox.mentions import (
    Mention,
    absolute,
    has_placeholder,
    in_argument,
    in_mount,
    in_variable,
    looks_like_path,
)

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SOURCE = re.compile(r".+\.(pyz?|[cm]?[jt]s|tsx|rb|pl|php|lua|sh|jar|dll|wasm)")
# `./pkg[extra]` and `server.py:app` are paths with something after them.
_DECORATED = re.compile(r"(.+?)(\[[^\]]*\]|:[\w.]+)?", re.DOTALL)


def find_upwards(start: Path, *names: str) -> Path | None:
    """The nearest of `names` in `start` or above it, which is how launchers find their project."""
    paths = (up / name for up in (start, *start.parents) for name in names)
    return next(filter(os.path.exists, paths), None)


class Launch:
    """A command as typed in the folder `base`, taken apart so that it works from any other.

    `words` and then `arguments` make it whole again.
    """

    def __init__(self, words: Sequence[str], base: Path) -> None:
        self.words: list[str] = []  # the program, launchers' options and the script, made absolute
        self.arguments = list(words)  # what is left once those are read
        self.env: dict[str, str] = {}  # from `env A=b`, which is taken out of the words
        self.base = base  # where the launcher was to look; options that move it are taken out too
        self.families: set[str] = set()
        self.imports = False  # Python finds the server by a module's name
        self.uv_run: int | None = None  # where options can be added to a `uv run`
        self.shell_words: list[str] = []  # the words inside `sh -c`
        self.elsewhere = False  # a container engine or another machine starts the server
        self.task: Path | None = None  # the folder in which a task, such as an npm script, runs
        self.starts_at_task = False  # its runner cannot be told that folder, and must start there
        self.programs: list[str] = []  # those that its arguments name, such as a browser
        self._command()
        if not self.words:
            raise InputError("the server's command names no program")
        if not self.elsewhere:
            self.arguments = [*map(self._with_absolute_programs, self.arguments)]

    def real_paths(self) -> list[list[Mention]]:
        """For each argument, the paths of data on this machine that it gives the server."""
        if self.elsewhere:
            pairs = zip(("", *self.arguments), self.arguments, strict=False)
            return [in_mount(option, word, self.base) for option, word in pairs]
        found = (in_argument(word, self.base) for word in self.arguments)
        return [[it for it in each if it.path not in self.programs] for each in found]

    def real_paths_in_code(self) -> list[str]:
        """The same for `sh -c`, but for absolute files: its programs and scripts are those."""
        return [
            mention.path
            for word in self.shell_words
            if not (word.startswith("/") and os.path.isfile(word))
            for mention in in_variable(word.rpartition("=")[0], word, self.base)
        ]

    def _with_absolute_programs(self, word: str) -> str:
        """A bare name is left alone: it may as well be that of a file to work on."""
        for it in reversed(in_argument(word, self.base)):
            if it.is_program and "/" in (written := word[it.start : it.end]):
                self.programs.append(it.path)
                if not written.startswith("/"):
                    word = word[: it.start] + it.path + word[it.end :]
        return word

    def _command(self, *, package: bool = False) -> None:
        rest = self.arguments
        while rest and not package and (assignment := _ASSIGNMENT.fullmatch(rest[0])):
            self.env[assignment[1]] = assignment[2]
            del rest[0]
        if not rest:
            return
        word = rest.pop(0)
        name = re.split(r"@|==|\[", os.path.basename(word))[0] if package else Path(word).name
        scoped = package and word.startswith("@")
        launcher = None if scoped else launcher_named(name, rest)
        if launcher is None or launcher.family != "env":
            is_script = bool(
                self.words and _SOURCE.fullmatch(word) and os.path.isfile(self.base / word)
            )
            self.words.append(self._place(word, always=is_script or ("/" in word and not package)))
        if runs_elsewhere(name) and not package:
            self.elsewhere = True
        elif launcher is not None:
            self._launcher(name, launcher)
        elif not _SOURCE.fullmatch(word):
            self._script_of_unknown_runner()

    def _launcher(self, name: str, launcher: Launcher) -> None:
        self.families.add(launcher.family)
        start = len(self.words)
        is_named = self._options(launcher) or not self.arguments
        if launcher.then == "task" or (not is_named and self._is_package_script(launcher)):
            self._task(launcher, start)
            self.words += [] if is_named else [self.arguments.pop(0)]
        elif is_named:
            if launcher.family == "shell":
                self._scripts_of_shell()
        elif launcher.then == "script":
            self.words.append(self._place(self.arguments.pop(0), always=True))
        else:
            if launcher.then == "duration":
                self.words.append(self.arguments.pop(0))
            self.imports |= launcher.family == "python"
            self._command(package=launcher.then == "package")

    def _is_package_script(self, launcher: Launcher) -> bool:
        """For a runner that takes either a file or a task."""
        manifest = find_upwards(self.base, launcher.manifests) if launcher.manifests else None
        with suppress(InputError):
            match manifest and read_json(manifest):
                case {"scripts": dict(scripts)}:
                    return self.arguments[0] in scripts
        return False

    def _task(self, launcher: Launcher, start: int) -> None:
        if manifest := find_upwards(self.base, *launcher.manifests.split()):
            self.task, self.starts_at_task = manifest.parent, not launcher.locates
            # Deno takes options only after its verb.
            start = self.words.index("task", start) + 1 if launcher.verbs == "task" else start
            self.words[start:start] = [word.format(self.task) for word in launcher.locates.split()]

    def _options(self, launcher: Launcher) -> bool:
        """Take the launcher's options, and tell whether one of them named the server."""
        verbs, rest = launcher.verbs.split(), self.arguments
        pending: list[tuple[int, str, str, bool]] = []
        named = False
        while rest and not named and (rest[0].startswith("-") or rest[0] in verbs):
            word = rest.pop(0)
            option, value = _split_option(word, launcher)
            roles = {
                role
                for role in ("valued", "paths", "inline", "entry", "moves")
                if option in getattr(launcher, role).split()
            }
            separate = bool(roles and value is None and rest)
            value = rest.pop(0) if separate else value
            if word in verbs:
                verbs.remove(word)
            if value is not None and "moves" in roles:
                self._move(option, value)
            elif launcher.family != "env":
                self.words += [word, value or ""] if separate else [word]
                if word == "run" and launcher.family == "uv":
                    self.uv_run = len(self.words)
                named = value is not None and bool(roles & {"inline", "entry"})
                if value is not None and "inline" in roles:
                    self._code(launcher, value)
                elif value is not None and "entry" in roles and launcher.family != "other":
                    self._module(value)
                elif value:
                    prefix = self.words[-1].removesuffix(value)
                    always = bool(roles & {"paths", "entry"})
                    pending.append((len(self.words) - 1, prefix, value, always))
            if word == "--":
                break
        # Last, because a change of folder applies to the options before it as well.
        for index, prefix, value, always in pending:
            parts = value.split(":") if always and "://" not in value else [value]
            self.words[index] = prefix + ":".join(self._place(p, always=always) for p in parts)
        return named

    def _move(self, option: str, value: str) -> None:
        folder = absolute(value, self.base)
        if has_placeholder(value):
            self.words += [option, value]
        elif os.path.isdir(folder):
            self.base = Path(folder)
        else:
            raise InputError(f"{option} names {folder}, which is not a folder")

    def _module(self, name: str) -> None:
        self.imports = True
        if name in ("uv", "pipx", "fastmcp") and (launcher := launcher_named(name, self.arguments)):
            self._launcher(name, launcher)

    def _code(self, launcher: Launcher, code: str) -> None:
        self.imports |= launcher.family == "python"
        if launcher.family == "shell":
            lexer = shlex.shlex(code, posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            try:
                self.shell_words = list(lexer)
            except ValueError:
                self.shell_words = code.split()
            self.elsewhere |= any(runs_elsewhere(Path(word).name) for word in self.shell_words)

    def _scripts_of_shell(self) -> None:
        """Its code may run a script that it gets as `$0`, or as `$1` after a name for itself."""
        for number, word in enumerate(self.arguments[:2]):
            if _SOURCE.fullmatch(word) and os.path.isfile(script := absolute(word, self.base)):
                self.words += [*self.arguments[:number], script]
                del self.arguments[: number + 1]
                return
            if in_argument(word, self.base):
                return

    def _script_of_unknown_runner(self) -> None:
        count = 2 if self.arguments[:1] == ["run"] else 1
        if len(self.arguments) >= count and _SOURCE.fullmatch(self.arguments[count - 1]):
            script = absolute(self.arguments[count - 1], self.base)
            if os.path.isfile(script):
                self.words += [*self.arguments[: count - 1], script]
                del self.arguments[:count]

    def _place(self, word: str, *, always: bool) -> str:
        """Make `word` absolute if it is a path. Unless `always`, a bare word is a name."""
        parts = _DECORATED.fullmatch(word)
        if parts is None or has_placeholder(word) or re.match(r"[a-z+]+:[/@]|npm:|jsr:", word):
            return word
        path = absolute(parts[1], self.base)
        if always:
            is_path = os.path.exists(path) or "/" in word or bool(_SOURCE.fullmatch(parts[1]))
        else:
            archive = parts[1].endswith((".whl", ".tgz", ".tar.gz")) and os.path.isfile(path)
            is_path = archive or looks_like_path(parts[1])
        return path + (parts[2] or "") if is_path else word


def _split_option(word: str, launcher: Launcher) -> tuple[str, str | None]:
    """An option's name and, if the same word holds it, its value."""
    if word.startswith("--"):
        option, equals, value = word.partition("=")
        return option, value if equals else None
    known = f"{launcher.valued} {launcher.paths} {launcher.inline} {launcher.entry}".split()
    if launcher.family in ("python", "shell") and word.startswith("-") and word not in known:
        # Short options run together: `-um pkg`, `-mpkg`, `-lc CODE`.
        for index, letter in enumerate(word[1:], 2):
            if f"-{letter}" in known:
                return f"-{letter}", word[index:] or None
    return word, None
