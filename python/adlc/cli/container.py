"""The `docker run` line that does what a user typed on macOS or Windows.

Windows loads this with no native core, so it imports nothing that needs one, or POSIX.
"""

import hashlib
import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from adlc.cli.dependencies import NPM_INSTALL, listed, uv_run
from adlc.config.secrets import decoyed
from adlc.model.text import printable
from adlc.model.variables import names_in
from adlc.sandbox.foreign import foreign_packages

IMAGE = "adlc"
REPORTS_FOLDER = "adlc-reports"

_EXAMPLE = ("test", "--", "COMMAND", "{workspace}")
# The others write to the project, or run in the user's own environment.
_VERBS = (("test",), ("replay",), ("demo",), ("compare",), ("gauntlet", "server"))
_WRITTEN = ("--findings", "--report", "--json", "--junit", "--sarif", "--html", "--markdown")
_PYTHON = re.compile(r"py|python[\d.]*")
_IN_THE_IMAGE = ("node", "npm", "npx", "uv", "uvx", "sh", "bash")
_PERSONAL = ("Desktop", "Documents", "Downloads")


def can_run(words: Sequence[str]) -> bool:
    """Whether the container can do what these words after `adlc` ask for."""
    return any(tuple(words[: len(verb)]) == verb for verb in _VERBS)


def advice(typed: Sequence[str], here: Path) -> str:
    """For the words after `adlc`, as typed in the folder `here`."""
    words = list(decoyed(typed, {})[0] if can_run(typed) else _EXAMPLE)
    line = _Line(here, _project_of(here))
    native = foreign_packages(line.project / "node_modules") if line.project else []
    docker = line.docker(has_own_packages=bool(native))
    shell = " in PowerShell" if sys.platform == "win32" else ""
    said = [
        "The safe way on this system is adlc's container, which has Node, Python and uv. Build "
        f"that once, with `docker build -t {IMAGE} .` in a checkout of adlc. Then{shell}:",
        _shown([*docker, *_passed_on(words), IMAGE, *line.translated(words)]),
        f"Reports go to {printable(str(here / REPORTS_FOLDER))}. "
        + (
            "The project is mounted read-only."
            if line.project
            else "This folder holds your own files and not a project, so it is not mounted."
        ),
    ]
    if can_run(typed) and words != list(typed):
        said[-1] += " The line has the decoy {secret} in place of your credentials."
    if outside := [word for word in words if line.is_outside(word)]:
        said[-1] += f" The container cannot see {listed(outside)}."
    if native:
        said += [
            f"node_modules has code for this system ({listed(native)}), so the line puts a volume "
            "in its place. Fill that first, and again when the dependencies change:",
            _shown([*docker, "-w", "/project", "--entrypoint", "npm", IMAGE, *NPM_INSTALL]),
        ]
    return "\n\n".join(said)


@dataclass(frozen=True)
class _Line:
    here: Path
    project: Path | None  # what is mounted

    def docker(self, *, has_own_packages: bool) -> list[str]:
        words = ["docker", "run", "--rm"]
        if self.project:
            words += ["-v", f"{self.project}:/project:ro"]
        if has_own_packages:
            name = hashlib.sha256(os.fsencode(str(self.project))).hexdigest()[:8]
            words += ["-v", f"adlc-{name}:/project/node_modules"]
        words += ["-v", f"{self.here / REPORTS_FOLDER}:/reports"]
        if self.project not in (None, self.here):
            words += ["-w", self._path(str(self.here))]
        return words

    def translated(self, words: Sequence[str]) -> list[str]:
        at = words.index("--") if "--" in words else len(words)
        own, command = [*self._options(words[:at])], words[at + 1 :]
        if not command:
            return own
        return [*own, "--", *self._program(command[0]), *map(self._word, command[1:])]

    def is_outside(self, word: str) -> bool:
        """Whether it names a script or other data of the user's that is not mounted."""
        path = Path(os.path.abspath(self.here / word))
        is_mounted = self.project is not None and path.is_relative_to(self.project)
        is_program = os.path.isfile(path) and _is_in_image(_program_name(word))
        return bool(word) and os.path.exists(path) and not is_mounted and not is_program

    def _options(self, words: Sequence[str]) -> Iterator[str]:
        for before, word in zip(("", *words), words, strict=False):
            option, sign, value = word.partition("=")
            if before in _WRITTEN:
                yield _in_reports(word)
            elif option in _WRITTEN and sign:
                yield f"{option}={_in_reports(value)}"
            else:
                yield self._word(word)

    def _program(self, word: str) -> list[str]:
        """The container has its own runtimes, and no use for this system's Python packages."""
        name = _program_name(word)
        is_in_venv = os.path.isfile((self.here / word).parent.parent / "pyvenv.cfg")
        if _PYTHON.fullmatch(name):
            return [*uv_run(self.here), "python"]
        if is_in_venv and name not in _IN_THE_IMAGE:
            return [*uv_run(self.here), name]
        return [name if name in _IN_THE_IMAGE else self._word(word)]

    def _word(self, word: str) -> str:
        start, sign, value = word.partition("=")
        return f"{start}={self._path(value)}" if sign else self._path(word)

    def _path(self, text: str) -> str:
        """Any text but a path in the project stays as it is."""
        path = Path(os.path.abspath(self.here / text))
        if not (text and self.project and path.is_relative_to(self.project)):
            return text
        if os.path.isabs(text):
            return str(PurePosixPath("/project", *path.relative_to(self.project).parts))
        is_path = os.path.exists(path) or text.startswith(("{workspace}", "{project}"))
        return text.replace(os.sep, "/") if is_path else text


def _project_of(here: Path) -> Path | None:
    """The repository, or else the folder with the settings. A server may read all of it."""
    home = Path.home()
    personal = {home, *home.parents, *(home / name for name in _PERSONAL)}
    folders = [it for it in (here, *here.parents) if it not in personal and it != it.parent]
    if here not in folders:
        return None
    marked = (it for name in (".git", "adlc.toml") for it in folders if os.path.exists(it / name))
    return next(marked, here)


def _passed_on(words: Sequence[str]) -> list[str]:
    """Docker's options for the variables whose values adlc is to take from its own."""
    pairs = zip(("", *words), words, strict=False)
    bare = [word if before == "--env" else word.partition("--env=")[2] for before, word in pairs]
    names = [*filter(str.isidentifier, bare), *names_in(" ".join(words))]
    return [word for name in dict.fromkeys(names) for word in ("-e", name)]


def _program_name(word: str) -> str:
    return re.sub(r"(?i)\.(exe|cmd)$", "", os.path.basename(word))


def _is_in_image(program: str) -> bool:
    return program in _IN_THE_IMAGE or _PYTHON.fullmatch(program) is not None


def _in_reports(target: str) -> str:
    return target if target == "-" else f"/reports/{Path(target).name}"


def _shown(words: Sequence[str]) -> str:
    quote = _quoted_for_powershell if sys.platform == "win32" else shlex.quote
    return "    " + " ".join(quote(printable(word)) for word in words)


def _quoted_for_powershell(word: str) -> str:
    """It splits a bare option at a dot or colon, and takes curly quotes for straight ones."""
    if re.fullmatch(r"-[A-Za-z-]*|[A-Za-z/][\w./:=\\-]*", word, re.ASCII):
        return word
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
