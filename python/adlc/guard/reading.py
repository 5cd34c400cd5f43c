"""From `[guard]`, git's settings and the defaults to the rules of a checkout."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from adlc.checks.pattern_hints import hints
from adlc.config.guard import FILES, Guard, read_guard
from adlc.guard.checkout import histories, holds, home, upwards
from adlc.guard.defaults import HOST_FILES
from adlc.guard.judging import locator
from adlc.guard.rules import Rules, digest_of
from adlc.guard.sensitive import git_settings
from adlc.model.errors import InputError
from adlc.model.home import CREDENTIALS, PROFILES
from adlc.model.ignore import as_rule, for_walk
from adlc.model.path_patterns import covering, split
from adlc.probes.near_miss import near_miss
from adlc.probes.watched import named_folders, rules_by_folder

if TYPE_CHECKING:
    from adlc.guard.rules import Name

_PROFILES = (
    *PROFILES,
    *".bash_profile .bash_login .bash_logout .bash_aliases .zprofile .zshenv .zlogin".split(),
    *".config/fish/config.fish .config/fish/conf.d .config/git/config".split(),
)
# A cache of tokens is left out, since its own program rewrites it at any time.
_KEYS = (
    *".ssh .gnupg/private-keys-v1.d .pypirc .pgpass".split(),
    *(name for name in CREDENTIALS if not name.startswith(".ssh/") and "cache" not in name),
)
_OF_A_WORKTREE = (
    "HEAD index logs/HEAD ORIG_HEAD MERGE_HEAD MERGE_MSG MERGE_MODE CHERRY_PICK_HEAD REVERT_HEAD "
    "REBASE_HEAD rebase-merge rebase-apply sequencer config.worktree"
)


def read_rules(root: str, last: Rules | None) -> Rules:
    """If `[guard]` cannot be used, they are the `last` ones or the defaults, with a fault."""
    own, common = _repository(root)
    sources = [f"{root}/{name}" for name in FILES] + [f"{common}/config"]
    if not holds(root, own):
        sources.append(f"{own}/HEAD")
    digest = digest_of(sources)
    try:
        rules = _rules(root, read_guard(Path(root)), own, common)
    except InputError as error:
        rules = last or _rules(root, Guard(), own, common)
        rules.fault = f"[guard] is not in force, and the rules from before it are: {error}"
    rules.sources, rules.digest = sources, digest
    return rules


def _rules(root: str, guard: Guard, own: str, common: str) -> Rules:
    rules = Rules(guard.max_store)
    rules.allowed, rules.protected = list(guard.allowed), list(guard.protected)
    keys = [f"{home()}/{name}" for name in _KEYS]
    rules.names = [(f"{home()}/{name}", (), True) for name in (*_PROFILES, *HOST_FILES)]
    rules.names += [(path, (), False) for path in keys]
    if holds(root, histories()) or any(holds(key, root) for key in keys):
        rules.fault = f"{root} is not watched, as it is no project's folder: it has your own keys"
        return rules
    rules.folders = _folders(root, guard, keys)
    locate = locator(root)
    for pattern in guard.protected:
        start, rest = split(pattern)
        path = locate(start)
        if not rest and holds(path, histories()):
            raise InputError(f"cannot protect {pattern}: it holds adlc's own history")
        # A search of the whole checkout would open what is ignored.
        if "**" not in rest or not holds(root, path):
            rules.names.append((path, rest, holds(root, path)))
    rules.hints = [*_hints(root, guard)]
    settings = git_settings(f"{common}/config") or []
    for value in (value for key, value in settings if key == "core.hookspath" and value):
        folder = os.path.normpath(os.path.join(root, os.path.expanduser(value)))
        # husky's hooks only start those of the folder above.
        folder = folder.removesuffix("/_")
        if not holds(folder, root) and not holds(folder, histories()):
            rules.hook_folders.append(folder)
    paths = [f"{common}/hooks", f"{common}/config", *rules.hook_folders]
    paths += [f"{root}/{name}" for name in (*FILES, *HOST_FILES, ".env")]
    rules.names += [(path, (), True) for path in paths] + [(root, (".env.*",), True)]
    if not holds(root, own):
        rules.git_folders = [own, common]
        rules.names += _of_outer_repository(own, common)
    return rules


def _folders(root: str, guard: Guard, keys: list[str]) -> dict[str, list[str]]:
    others = [*named_folders(Path(root), guard.watch)]
    for folder in map(str, others):
        if holds(folder, histories()) or any(holds(key, folder) for key in keys):
            raise InputError(f"cannot watch {folder}: it holds your keys, or adlc's own history")
    folders = {}
    for path, ignore in rules_by_folder(Path(root), others, guard.ignore).items():
        inner = (as_rule(os.path.relpath(key, path)) for key in keys if holds(str(path), key))
        folders[str(path)] = for_walk([*ignore, *inner])
    return folders


def _hints(root: str, guard: Guard) -> Iterator[str]:
    """Of patterns that may guard less than was meant."""
    locate = locator(root)
    is_protected = covering(guard.protected, locate)
    for pattern in guard.protected:
        start = locate(split(pattern)[0])
        meant = near_miss(Path(start))
        if not os.path.lexists(start):
            # In .gitignore, a first slash stands for the checkout.
            inside = Path(root, pattern.lstrip("/").partition("*")[0])
            meant = meant or (inside if pattern[0] == "/" and inside.exists() else None)
            yield f"protected names {pattern}, but {start} does not exist"
        if meant and not is_protected(str(meant)):
            raise InputError(
                f"cannot protect {pattern}: it does not exist, and {meant} looks like it. "
                "Correct the name, or protect both"
            )
    if guard.protected:
        paths = [
            os.path.relpath(f"{folder}/{name}", root)
            for _, (folder, folders, files) in zip(range(2_000), os.walk(root), strict=False)
            for name in (*folders, *files)
        ]
        yield from hints("protected", guard.protected, paths)


def _repository(root: str) -> tuple[str, str]:
    """The folder with this work tree's index, and the one that it shares with other work trees."""
    marks = (f"{folder}/.git" for folder in upwards(root))
    mark = next(filter(os.path.lexists, marks), f"{root}/.git")
    own = _leads_to(mark, "gitdir: ") or os.path.realpath(mark)
    return own, _leads_to(f"{own}/commondir", "") or own


def _leads_to(file: str, start: str) -> str | None:
    text = _line_of(file)
    if not text or not text.startswith(start):
        return None
    return os.path.realpath(os.path.join(os.path.dirname(file), text.removeprefix(start)))


def _line_of(file: str) -> str:
    with suppress(OSError):
        if os.path.isfile(file):
            with open(file, "rb") as opened:
                return os.fsdecode(opened.readline(4_096)).strip()
    return ""


def _of_outer_repository(own: str, common: str) -> "Iterator[Name]":
    """Only this work tree's share of it, since others change the rest meanwhile."""
    yield from ((f"{own}/{name}", (), True) for name in _OF_A_WORKTREE.split())
    # All share the stash, but without it an undo of `git stash pop` would lose the work.
    yield from ((f"{common}/{name}", (), True) for name in ("refs/stash", "logs/refs/stash"))
    _, _, branch = _line_of(f"{own}/HEAD").partition("ref: ")
    if branch.startswith("refs/") and ".." not in branch:
        yield from ((f"{common}/{name}", (), True) for name in (branch, f"logs/{branch}"))
