"""Puts adlc's hook into a host's settings, and takes it out."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from adlc.hosts import json_text
from adlc.hosts.events import MOMENTS
from adlc.hosts.json_text import Trail
from adlc.hosts.table import Host
from adlc.model.documents import parse_json, read_text
from adlc.model.errors import InputError
from adlc.model.outputs import replace_file

_BOM = "\ufeff"
_WORD = r"""(?:[^\s'"\\;&|<>()`]|'[^']*'|"[^"]*"|\\.)++"""
_HOOK = re.compile(rf"((?:{_WORD} +)+)hook(?: --host \w+)?(?: \|\| exit 1)?")


def own_words() -> list[str]:
    """-P keeps the checkout off Python's path, and -E keeps PYTHONPATH from putting it there."""
    return [sys.executable, "-EPXutf8", "-m", "adlc"]


def command_for(host: Host) -> str:
    command = shlex.join([*own_words(), "hook", "--host", host.name])
    if host.name == "gemini":
        # It fills in $NAME even between quotes, and blocks the call if a command is not found.
        return command.replace("$", "$''") + " || exit 1"
    return command


class Settings:
    """One host's file in a checkout. Only `save` writes."""

    def __init__(self, root: str, host: Host) -> None:
        self.host, self.path = host, Path(root, host.file)
        self._encoding, self._mark, self._old = "utf-8", "", ""
        if os.path.lexists(self.path):
            self._read()
        self._text = self._old if self._old.strip() else "{}\n"
        self._check()

    def _read(self) -> None:
        if not self.path.is_file():
            raise InputError(f"{self.path}: not a file, nor a link to one")
        read_text(self.path)  # For its errors: it would change the line ends.
        data = self.path.read_bytes()
        self._encoding = json.detect_encoding(data).removesuffix("-sig")
        text = data.decode(self._encoding)
        self._mark, self._old = _BOM if text.startswith(_BOM) else "", text.removeprefix(_BOM)

    def _check(self) -> None:
        parse_json(self._text, str(self.path))
        try:
            json.loads(
                json_text.without_comments(self._text) if self.host.takes_comments else self._text
            )
        except ValueError:
            extra = "a trailing comma" + ("" if self.host.takes_comments else " or a comment")
            raise InputError(f"{self.path}: {self.host.title} does not take {extra}") from None
        if not isinstance(self._value, dict):
            raise InputError(f"{self.path}: the settings must be an object")
        hooks = self._value.get("hooks", {})
        if not isinstance(hooks, dict):
            raise InputError(f"{self.path}: hooks must be an object")
        for event in MOMENTS[self.host.name]:
            if not isinstance(hooks.get(event, []), list):
                raise InputError(f"{self.path}: hooks.{event} must be a list")

    @property
    def _value(self) -> Any:
        return json.loads(json_text.without_comments(self._text))

    @property
    def is_plain_utf8(self) -> bool:
        return self._encoding == "utf-8" and not self._mark

    @property
    def turns_hooks_off(self) -> bool:
        if self.host.switch is None:
            return False
        (key, off), value = self.host.switch, self._value
        for step in key.split("."):
            value = value.get(step) if isinstance(value, dict) else None
        return value is off

    def add_hook(self) -> None:
        for key, value in {**self.host.required, "hooks": {}}.items():
            if key not in self._value:
                self._text = json_text.added(self._text, [], value, key)
        for event in MOMENTS[self.host.name]:
            if event not in self._value["hooks"]:
                self._text = json_text.added(self._text, ["hooks"], [], event)
            self._add_at(event)

    def _add_at(self, event: str) -> None:
        timeout = self.host.timeouts.get(event, self.host.timeout)
        hook = {"type": "command", "command": command_for(self.host), "timeout": timeout}
        found = [*self._own_hooks(event)]
        # One that is there keeps its place, since Codex trusts each hook by its position.
        kept = next((it for it in found if self._at(it[:3]).get("matcher", "") in ("", "*")), None)
        if kept is None:
            entry = {"hooks": [hook]} if self.host.has_groups else hook
            self._text = json_text.added(self._text, ["hooks", event], entry)
        elif self._at(kept) != hook:
            self._text = json_text.replaced(self._text, kept, hook)
        for trail in reversed(found):
            if trail != kept:
                self._remove(trail)

    def remove_hook(self) -> None:
        for event in self._value.get("hooks", {}):
            for trail in reversed([*self._own_hooks(event)]):
                self._remove(trail)

    def _remove(self, trail: Trail) -> None:
        """With the group, the event and the table that held nothing else."""
        while len(trail) > 1 and (len(self._at(trail[:-1])) == 1 or trail[3:] == ["hooks"]):
            trail = trail[:-1]
        self._text = json_text.removed(self._text, trail)

    def _own_hooks(self, event: str) -> Iterator[Trail]:
        for number, entry in _objects(self._value["hooks"][event]):
            if _is_own(entry):
                yield ["hooks", event, number]
            for inner, hook in _objects(entry.get("hooks")):
                if _is_own(hook):
                    yield ["hooks", event, number, "hooks", inner]

    def _at(self, trail: Trail) -> Any:
        value = self._value
        for step in trail:
            value = value[step]
        return value

    def save(self) -> bool:
        """Whether there was a change to save. A file that is left with nothing in it goes."""
        if self._text == (self._old if self._old.strip() else "{}\n"):
            return False
        has_comments = json_text.without_comments(self._text) != self._text
        if self._value == self.host.required and not (has_comments or self.path.is_symlink()):
            self.path.unlink()
            with suppress(OSError):
                self.path.parent.rmdir()
        else:
            self.path.parent.mkdir(exist_ok=True)
            replace_file(self.path, (self._mark + self._text).encode(self._encoding))
        return True


def _objects(value: object) -> list[tuple[int, dict[str, Any]]]:
    items = enumerate(value if isinstance(value, list) else [])
    return [(number, it) for number, it in items if isinstance(it, dict)]


def _is_own(hook: dict[str, Any]) -> bool:
    """Whether it runs `adlc hook` and nothing else, from wherever adlc then was."""
    command = hook.get("command")
    if not (isinstance(command, str) and (match := _HOOK.fullmatch(command.strip()))):
        return False
    with suppress(ValueError):
        return os.path.basename(shlex.split(match[1])[-1]) == "adlc"
    return False
