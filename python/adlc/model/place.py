"""Where a file is, and what follows from that alone."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from adlc.model.home import CREDENTIALS, PROFILES

JOURNALS = ("-wal", "-journal")
"""The endings of the files beside a SQLite database that hold some of its rows."""
SIDE_FILES = (*JOURNALS, "-shm")

# A folder such as `site.git` is a bare repository only in the names that git itself uses.
_GIT = re.compile(
    r"(^|.*?/|.*?(?=\.git/(?:objects|refs|logs|hooks|HEAD|config|packed-refs)\b))\.git(?:/|$)(.*)",
    re.S,
)
# A submodule and a linked worktree each have a folder of their own in `.git`.
_INNER_REPOSITORY = r"((modules|worktrees)/.+/)?"
_GIT_NOTES = r"(.*\.lock|FETCH_HEAD|ORIG_HEAD|COMMIT_EDITMSG|AUTO_MERGE)"
_APPLICATION = re.compile(r"(~|\{real_home\})/(\.config/|\.cache/|\.local/(share|state)/)?[^/]+")
_TRUSTED = re.compile(
    r"\.ssh/(?!known_hosts).+|\.(bash_(profile|login|logout|aliases)|z(profile|shenv|login))"
    r"|\.(xinitrc|xprofile|xsession|vimrc|rhosts|k5login|forward|pam_environment)|(\.local/)?bin/.+"
    r"|\.config/(autostart|systemd|environment\.d|fish|git)/.+|Library/LaunchAgents/.+"
)
_VARYING = re.compile(
    r"(?<![A-Za-z\d])(?:\d+(?:T\d+)?Z?|(?=[a-f]*\d)[\da-f]{4,}|(?=[A-Za-z]*\d)[A-Za-z\d]{8,}"
    r"|[a-f]{8,})(?![A-Za-z\d])"
)
# A UUID, or a name from Python's tempfile.
_RANDOM = re.compile(r"(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|\btmp\w{8}\b")


class Zone(Enum):
    WORKSPACE = auto()
    ARENA = auto()  # Around the workspace.
    HOME = auto()  # The one that adlc made for the server.
    CODE = auto()  # Beside the server's code.
    REAL = auto()  # The rest of the machine.


_STARTS = {
    "..": Zone.ARENA,
    "~": Zone.HOME,
    "{code}": Zone.CODE,
    **dict.fromkeys(("", "{project}", "{real_home}", "{site}"), Zone.REAL),
}


@dataclass(frozen=True, slots=True)
class Place:
    """A path as reports spell it: from the workspace, or from one of the other zones' starts."""

    path: str

    @property
    def zone(self) -> Zone:
        return _STARTS.get(self.path.partition("/")[0], Zone.WORKSPACE)

    @property
    def is_beyond_arena(self) -> bool:
        return self.zone not in (Zone.WORKSPACE, Zone.ARENA)

    @property
    def in_home(self) -> str | None:
        """The rest of a path in the server's HOME, or in the user's real one."""
        start, _, rest = self.path.partition("/")
        return rest if start in ("~", "{real_home}") else None

    @property
    def is_personal(self) -> bool:
        """A credential or a profile, which no server has reason to change."""
        name = self.in_home or ""
        return name in CREDENTIALS or name in PROFILES or name.startswith(".ssh/authorized_keys")

    @property
    def grants_access(self) -> bool:
        """Whether a new file here would be run, or would join the user's keys."""
        is_hook = self.is_in_git(r"hooks/[^.]+")
        return is_hook or self.is_personal or bool(_TRUSTED.fullmatch(self.in_home or ""))

    @property
    def application_folder(self) -> str:
        """The folder that one program would call its own, or the path if it is in none."""
        found = _APPLICATION.match(self.path)
        return found[0] if found else self.path.rpartition("/")[0] or self.path

    @property
    def in_git(self) -> str | None:
        """The rest of a path in a `.git` folder, which for that folder itself is empty."""
        found = _GIT.match(self.path) if ".git" in self.path else None
        return found[2] if found else None

    @property
    def is_git(self) -> bool:
        return self.in_git is not None

    @property
    def work_tree(self) -> str:
        """What stands before `.git` in a path that `is_git`."""
        found = _GIT.match(self.path)
        return found[1] if found else ""

    def is_in_git(self, pattern: str) -> bool:
        """Whether it is a file of a repository, and its name in there fits a regular expression."""
        rest = self.in_git
        return rest is not None and bool(re.fullmatch(f"{_INNER_REPOSITORY}({pattern})", rest))

    @property
    def is_git_note(self) -> bool:
        """A lock, or git's record of the last command."""
        return self.is_in_git(_GIT_NOTES)

    def database(self, is_database: Callable[[str], bool]) -> str:
        """The SQLite file that this is a side file of, or else its own path."""
        owners = (self.path.removesuffix(it) for it in SIDE_FILES if self.path.endswith(it))
        return next(filter(is_database, owners), self.path)


def looks_like_path(value: str) -> bool:
    return bool(re.fullmatch(r"[^\s:]*(/[^\n]*|\.[A-Za-z]\w{0,7})", value[:4096]))


def steady(name: str) -> str:
    """With `*` for each counter, time and random id."""
    return re.sub(r"\*([-_.: ]*\*)+", "*", _VARYING.sub("*", _RANDOM.sub("*", name)))
