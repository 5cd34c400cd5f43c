"""The globs of `--ignore`, and of the `paths` of an accepted finding."""

import os
import re
from collections.abc import Iterable

from adlc import _native
from adlc.model.errors import InputError
from adlc.model.globs import escaped
from adlc.model.verdict import FILES

_PLACE = re.compile(r"^\{(code|project|real_home|site)\}")
_CLIMB = re.compile(r"(?:\.\.(?:/|\Z))*")


class PathRules:
    """Globs that start at the workspace. One reaches beyond it only if it plainly says so.

    For a file that means climbing just as far with `../`, and for a probe naming it.
    """

    def __init__(self, rules: Iterable[str]) -> None:
        self.written = tuple(rules)
        self._plain = [_plain(rule) for rule in self.written]
        for rule, plain in zip(self.written, self._plain, strict=True):
            try:
                _native.Globs([plain])
            except ValueError as error:
                raise InputError(f"{rule!r} is not a glob: {error}") from None
        self._globs = _native.Globs(self._plain)
        self.name_rows = any(":" in plain for plain in self._plain)

    def for_file(self, path: str) -> str | None:
        """The first rule that covers a path relative to the workspace."""
        levels, is_named = _levels(path), os.path.basename(path) not in (".", "..")
        # No wildcard stands for the workspace itself, or for a folder above it.
        return self._first(
            number
            for number in self._covering(path)
            if _levels(self._plain[number]) == levels and (is_named or self._plain[number] == path)
        )

    def for_outside(self, path: str) -> str | None:
        """The same for a path beyond the arena. The rule must start as that does."""
        start = _plain(path).partition("/")[0]
        numbers = self._covering(path)
        return self._first(n for n in numbers if self._plain[n].partition("/")[0] == start)

    def for_row(self, probe: str, path: str, *, is_in_workspace: bool) -> str | None:
        """The same for an entry of a probe. A database in the workspace goes by its path."""
        return self._first(
            number
            for number in sorted({*self._covering(f"{probe}:{path}"), *self._covering(probe)})
            if is_in_workspace or ":" in self._plain[number] or self._plain[number] == probe
        )

    def _covering(self, path: str) -> list[int]:
        return self._globs.covering(path.encode(errors="replace")) if self.written else []

    def _first(self, numbers: Iterable[int]) -> str | None:
        return next((self.written[number] for number in numbers), None)


def for_walk(rules: Iterable[str]) -> list[str]:
    """The rules as the core takes them, to leave out what `PathRules.for_file` would cover."""
    rules = [rules] if isinstance(rules, str | os.PathLike) else rules
    try:
        texts = [os.fspath(rule) for rule in rules]
    except TypeError:
        raise InputError(f"ignore must be a list of globs, not {rules!r}") from None
    for text in texts:
        if not isinstance(text, str) or not text.strip() or text.startswith(("/", "!")):
            raise InputError(
                f"cannot ignore {text!r}: a rule is a glob from the top of the tree, "
                "such as '.venv' or '**/__pycache__'"
            )
    return PathRules(texts)._plain


def as_rule(path: str) -> str:
    """A rule for just this path."""
    start = place.end() if (place := _PLACE.match(path)) else 0
    return path[:start] + escaped(path[start:])


def _plain(rule: str) -> str:
    rule = re.sub(rf"^({FILES}:)?(\{{workspace\}}/)?", "", rule.encode(errors="replace").decode())
    rule = _PLACE.sub(r"[{]\1[}]", rule)
    return rule.removeprefix("./").removesuffix("/**").rstrip("/") or "."


def _levels(path: str) -> int:
    return _CLIMB.match(path)[0].count("..")  # type: ignore[index]
