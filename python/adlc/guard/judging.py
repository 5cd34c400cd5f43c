"""Which changes break the rules, and which mean nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection

from adlc._native import Entry
from adlc.guard.checkout import holds, home
from adlc.guard.defaults import host_file, is_env_file
from adlc.guard.rules import Rules
from adlc.model.containment import Containment
from adlc.model.errors import InputError
from adlc.model.history import PathChange
from adlc.model.path_patterns import covering, lies_in

PROTECTED, OUTSIDE = "it is protected", "it is outside what may change"


def locator(root: str) -> Callable[[str], str]:
    """From a path as `[guard]` spells it to an absolute one."""

    def locate(path: str) -> str:
        if path.partition("/")[0] == "~":
            path = home() + path[1:]
        elif os.path.isabs(path) and not holds(root, path):
            # The checkout or the home may have been spelt through a link.
            path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        return os.path.normpath(os.path.join(root, path))

    return locate


class Judge:
    """Takes absolute paths. `content` gives the file that holds an entry's bytes, if one does."""

    def __init__(self, root: str, rules: Rules, content: Callable[[Entry], str | None]) -> None:
        self._root, self._rules, self._content = root, rules, content
        self._locate = locator(root)
        self._containment = Containment(rules.allowed, rules.protected, self._locate)

    def is_guarded(self, path: str) -> bool:
        """Whether some change to a link at this path would be a breach wherever it lay."""
        link = Entry("symlink", 0, 0, None, "")
        change = PathChange(path, link, link)
        return self._containment.breaks_protection("modified", path) or bool(self._default(change))

    def judged(self, changes: list[PathChange], targets: Collection[str]) -> list[PathChange]:
        """Marks them, and drops those that mean nothing. Guarded links lead to `targets`."""
        changes = [it for it in changes if not self._is_nothing(it)]
        for change in changes:
            change.is_noise = self._is_noise_of_git(change)
        meant = [it for it in changes if not it.is_noise]
        outside = self._containment.outside((it.kind, self._as_inside(it.path)) for it in meant)
        for change in meant:
            path = self._as_inside(change.path)
            is_cache = change.left == "dependencies" and "cache" in path.removeprefix(self._root)
            is_outside = path in outside and not is_cache
            if self._containment.breaks_protection(change.kind, path):
                change.breach = PROTECTED
            elif targets and lies_in(change.path, targets):
                change.breach = "a protected link leads to it"
            else:
                change.breach = self._default(change) or (OUTSIDE if is_outside else "")
        folder = f"{self._root}/.git"
        if in_git := [it for it in meant if it.before and holds(folder, it.path)]:
            from adlc.guard.git_damage import damaging

            if culprit := damaging(folder, in_git, self._content):
                culprit.breach = "git can no longer read the repository"
        return changes if meant else []

    def _as_inside(self, path: str) -> str:
        for folder in self._rules.git_folders:
            if holds(folder, path):
                return f"{self._root}/.git{path.removeprefix(folder)}"
        return path

    def _in_git(self, path: str, pattern: str) -> bool:
        path = self._as_inside(path)
        if ".git/" not in path:
            return False
        from adlc.model.place import Place

        # The checkout may itself lie in a folder named like a repository.
        return Place(path.removeprefix(f"{self._root}/")).is_in_git(pattern)

    def _is_nothing(self, change: PathChange) -> bool:
        """What git, ssh or the host does for itself, and what undo must never bring back."""
        path = change.path
        if self._in_git(path, r".*\.lock"):
            return True
        if holds(self._root, path) or self._containment.breaks_protection(change.kind, path):
            return False
        if any(holds(folder, path) for folder in (*self._rules.folders, *self._rules.git_folders)):
            return False
        if host_file(path):
            return not self._default(change)
        is_empty = change.after and change.after.kind in ("dir", "other") and not change.before
        is_socket = change.before and change.before.kind == "other" and not change.after
        return bool(is_empty or is_socket) or "/.ssh/known_hosts" in path

    def _is_noise_of_git(self, change: PathChange) -> bool:
        if self._in_git(change.path, "index"):
            return stage_the_same(change.before, change.after, self._content)
        return self._in_git(change.path, "FETCH_HEAD|ORIG_HEAD|COMMIT_EDITMSG|AUTO_MERGE")

    def _default(self, change: PathChange) -> str:
        """The rule that holds with no `[guard]`, and that this breaks."""
        if change.left == "dependencies":
            return ""
        breach = self._by_name(change)
        return "" if breach and self._is_allowed_by_name(change.path) else breach

    def _by_name(self, change: PathChange) -> str:
        path, name = change.path, os.path.basename(change.path)
        if all(it is None or it.kind == "dir" for it in (change.before, change.after)):
            return ""
        if is_env_file(name):
            return "it is a .env file"
        if self._in_git(path, r"hooks(/.*(?<!\.sample))?"):
            return "it is a git hook"
        if any(holds(folder, path) for folder in self._rules.hook_folders):
            return "it is a git hook"
        if name in ("adlc.toml", "pyproject.toml"):
            from adlc.guard.sensitive import of_adlc

            return "[guard] changed" if self._differs(change, lambda it: of_adlc(name, it)) else ""
        if self._in_git(path, r"config(\.worktree)?"):
            from adlc.guard.sensitive import of_git

            return "a setting that starts a program" if self._differs(change, of_git) else ""
        if of := host_file(path):
            from adlc.guard.sensitive import of_host

            if self._differs(change, lambda it: of_host(of, it)):
                return "a setting that starts a program or turns hooks off"
        if name in (".claude", ".codex", ".gemini", ".cursor"):
            return "it stands in place of a host's settings"
        return ""

    def _differs(self, change: PathChange, part: Callable[[str], object]) -> bool:
        """Whether that part of the file does. One that cannot be read may."""
        parts = []
        for entry in (change.before, change.after):
            file = entry and self._content(entry)
            if entry and not file:
                return True
            try:
                parts.append((file and part(file)) or None)
            except InputError:
                return True
        return parts[0] != parts[1]

    def _is_allowed_by_name(self, path: str) -> bool:
        """As `.env` or `.git/hooks` is, where `.` or `src` would merely cover it."""
        path, hooks = self._as_inside(path), self._rules.hook_folders
        folder = os.path.dirname(path)
        own = [path, folder] if folder.endswith(".git/hooks") else [path]
        own += [it for it in hooks if holds(it, path)]
        for pattern in self._rules.allowed:
            covers = covering([pattern], self._locate)
            is_named = any(covers(it) and not covers(os.path.dirname(it)) for it in own)
            if is_named and not os.path.basename(pattern).startswith("*"):
                return True
        return False


def stage_the_same(
    one: Entry | None, other: Entry | None, content: Callable[[Entry], str | None]
) -> bool:
    """Whether two indexes of git's differ only in the times that they cache."""
    from adlc.checks.git_noise import stages_the_same

    if not (one and other and one.mode == other.mode):
        return False
    first, second = content(one), content(other)
    if not (first and second):
        return False
    with open(first, "rb") as old, open(second, "rb") as new:
        return stages_the_same(old.read(), new.read())
