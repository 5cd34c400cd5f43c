"""The server's tools, among them those that it lists only later."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from adlc.guess.tool import ToolProfile
from adlc.lab.first_answers import with_answers
from adlc.lab.session import Session
from adlc.lab.target import Target
from adlc.mcp.messages import Tool
from adlc.model.case import ArenaCase
from adlc.model.errors import ServerError

_PATIENCE_SECONDS = 2
_LATEST = 3
_SEEDS = 30


class Announced(NamedTuple):
    """New tools, and the cases that may have made the server list them, the likeliest first."""

    tools: tuple[ToolProfile, ...]
    causes: tuple[ArenaCase, ...]


class Announcements:
    """`first` are the tools that the server starts with. `news` gathers the others."""

    def __init__(self, target: Target, current: Callable[[], Session]) -> None:
        self._current, session = current, current()
        self.first = with_answers(
            target, session, lambda: _first_tools(session), lambda: _first_tools(session.restart())
        )
        self.known = dict(self.first)
        self.news: list[Announced] = []

    def listen(self, *, ask: bool = False) -> None:
        """With `ask`, look even though the server has announced no change."""
        if (session := self._current()).is_lost or not (ask or session.server.client.tools_changed):
            return
        if new := [tool for tool in self.listed() if tool.name not in self.known]:
            self.known |= {tool.name: tool for tool in new}
            cases = [past.case for past in reversed(session.history)]
            seeds = {case.call.tool: case for case in cases if case.is_baseline}
            causes = (*cases[:_LATEST], *list(seeds.values())[:_SEEDS])
            self.news.append(Announced(tuple(new), causes))

    def listed(self) -> list[ToolProfile]:
        with suppress(ServerError):
            return self._current().server.tools()
        return []

    def profile(self, name: str) -> ToolProfile:
        """Each new process gets some time to list a tool that the server does not start with."""
        session, deadline = self._current(), time.monotonic() + _PATIENCE_SECONDS
        while name not in self.first and name not in session.listed:
            found = [tool for tool in self.listed() if tool.name == name]
            if found or time.monotonic() > deadline:
                self.known |= {tool.name: tool for tool in found}
                session.listed.add(name)
            else:
                time.sleep(0.02)
        return self.known.get(name) or ToolProfile(Tool(name))


def _first_tools(session: Session) -> dict[str, ToolProfile]:
    client = session.server.client
    resources = [*map(ToolProfile, client.list_resources(str(session.setting.workspace)))]
    tools = session.server.tools() if client.has_tools or not resources else ()
    if not tools and not resources:
        raise session.server.explained("the server lists no tools")
    return {tool.name: tool for tool in (*tools, *resources)}
