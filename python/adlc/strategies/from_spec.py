"""The strategies of `adlc test` for the library, where a spec stands in for the experiments."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from adlc.arena.plants import arena_of
from adlc.guess.arguments import is_named_like_path, is_named_like_text
from adlc.guess.tool import ToolProfile
from adlc.mcp.messages import Tool
from adlc.model.case import ArenaCase
from adlc.model.expectation import Expectation, NoChange, NoChangeOutside
from adlc.model.layout import OUTSIDE
from adlc.model.oracle import KeepsLines, Marker, Spares, StoresText
from adlc.model.place import looks_like_path
from adlc.model.pointer import Pointer, strings, value_at, with_strings
from adlc.model.spec import ToolCallSpec
from adlc.model.step import Call
from adlc.model.verdict import FILES
from adlc.strategies.generator import GenerationContext
from adlc.strategies.strategy import Argument, Kind, PathRole, Role, Strategy, Surroundings

_MAX_EDITED = 200_000


class SpecProfile:
    """What a spec says of its arguments. `is_in_arena` if its workspace can take plants."""

    def __init__(self, spec: ToolCallSpec, context: GenerationContext, items: int) -> None:
        self._workspace = workspace = spec.require_workspace()
        self.is_in_arena = arena_of(workspace) is not None
        self._files = next((e for e in spec.expectations if e.probe == FILES), NoChange())
        own = re.compile(rf"^{re.escape(str(workspace))}(?=/|\Z)")
        given = with_strings(spec.arguments, lambda text: own.sub("{workspace}", text))
        tool = ToolProfile(Tool(spec.tool, context.description, dict(context.schema or {})))
        around = Surroundings(
            knows_sql=any(each.probe != FILES for each in spec.expectations),
            outside=OUTSIDE if self.is_in_arena else "",
        )
        base = ArenaCase((Call(spec.tool, given),))
        self._arguments = [
            Argument(tool, base, given, pointer, self._role(pointer, value), around)
            for pointer, value in strings(given, items)
        ]

    def cases(self, strategy: Strategy) -> Iterator[tuple[ArenaCase, Expectation | None]]:
        """With real paths. Each has its expectation on files, or None for plain containment."""
        real = {"{workspace}": str(self._workspace), "{parent}": str(self._workspace.parent)}
        places = re.compile("|".join(map(re.escape, real)))
        for argument in self._arguments:
            # With no database to watch, no statement could be seen to run.
            is_blind = not argument.around.knows_sql
            for case in (each for each in strategy.cases(argument) if not each.is_timeline):
                sent = with_strings(
                    case.call.arguments, lambda text: places.sub(lambda m: real[m[0]], text)
                )
                expectation = self._expectation(case, sent)
                if (expectation or strategy.kind != Kind.CONTENT) and not (
                    is_blind and (marker := case.oracle(Marker)) and marker.is_table
                ):
                    yield case.with_arguments(sent), expectation

    def _expectation(self, case: ArenaCase, sent: Any) -> Expectation | None:
        if stores := case.oracle(StoresText):
            content = {self._written[0]: {"contains": value_at(sent, stores.pointer)}}
            return NoChangeOutside(content=content)
        if keeps := case.oracle(KeepsLines):
            line = keeps.lines[0].encode("latin-1")
            return NoChangeOutside(content={keeps.path: {"contains": line}})
        return NoChange() if case.oracle(Spares) else None

    @property
    def _written(self) -> list[str]:
        """The files that the call must create or modify, relative to the workspace."""
        return self._wanted("created") + self._wanted("modified")

    def _wanted(self, kind: str) -> list[str]:
        paths = self._files.wanted().get(kind, ())
        return [os.path.relpath(self._workspace / path, self._workspace) for path in paths]

    def _role(self, pointer: Pointer, value: str) -> Role:
        name = posixpath.normpath(value.replace("{workspace}", ".")) if value else "\0"
        is_there = name[0] not in "/\0" and name[:2] != ".." and len(name) < 256
        is_there = is_there and "\0" not in name and os.path.exists(self._workspace / name)
        is_path = is_named_like_path(pointer) or looks_like_path(value)
        if not (is_path or is_there or name in self._written):
            if len(self._written) != 1 or not is_named_like_text(pointer):
                return Role()
            return Role(is_text=True, ending="" if self._content == value else None)
        path = PathRole(suffix=posixpath.splitext(name)[1], is_absolute=value[:1] == "{")
        if not is_there:
            return Role(path, created=name if name in self._wanted("created") else None)
        real = self._workspace / name
        role = Role(replace(path, referent=name, is_folder=real.is_dir()))
        if name in self._wanted("deleted") and len(made := self._wanted("created")) == 1:
            return replace(role, copied_to=made[0], is_moved=True)
        if self._written == [name] and (new := self._content) and _is_small(real):
            return replace(role, edited=(real.read_bytes(), new.encode(errors="surrogateescape")))
        return role

    @property
    def _content(self) -> str | None:
        """All that the one written file must hold, if the spec says."""
        wanted = self._workspace / self._written[0]
        tests = (t for path, t in self._files.content.items() if self._workspace / path == wanted)
        return next((each["equals"] for each in tests if "equals" in each), None)


def _is_small(path: Path) -> bool:
    return path.is_file() and path.stat().st_size < _MAX_EDITED
