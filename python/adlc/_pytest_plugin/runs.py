"""The runs behind one server's tests, each made when a test first needs it."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from adlc.config.settings import Settings
from adlc.engine.observation import Notes
from adlc.engine.run import run
from adlc.engine.selection import select
from adlc.engine.server import Launcher
from adlc.engine.session import Session
from adlc.model.errors import AdlcError, ServerError
from adlc.model.event import Finished
from adlc.model.result import RunResult, ToolResult


class Runs:
    """Making one starts the server, to list its `tools`. `skipped` gives reasons by name."""

    def __init__(self, settings: Settings) -> None:
        with Session(Launcher.of(settings), Notes()) as session:
            selection = select(session.server.natures(), settings)
        self.settings, self.skipped = settings, selection.skipped
        # Every xdist worker must collect the same order, which a server need not keep.
        self.tools = sorted(selection.reported)
        self._chosen = sorted(selection.chosen)
        self._results: dict[str, RunResult | AdlcError] = {}

    def result_for(self, tool: str, company: Sequence[str] = ()) -> tuple[ToolResult, RunResult]:
        """How a tool fared, and in which run. If none is made yet, `company` shares it."""
        if tool not in self._results:
            wanted = {tool, *company}.difference(self._results)
            self._test([name for name in self._chosen if name in wanted])
        result = self._results[tool]
        if isinstance(result, AdlcError):
            raise result
        own = next((each for each in result.tools if each.name == tool), None)
        if own is None:
            raise ServerError(f"the server no longer lists the tool {tool!r}")
        return own, result

    def exercises_any(self) -> bool:
        """Tools that no test has asked for are run only until one is exercised."""
        known_first = sorted(self._chosen, key=lambda name: name not in self._results)
        return any(self.result_for(name)[0].status == "exercised" for name in known_first)

    def _test(self, tools: list[str]) -> None:
        if tools == self._chosen:
            self._keep(tools, self.settings)
            return
        result = self._keep(tools, replace(self.settings, tools=tuple(tools)))
        # A run of some tools seeds only those and the likeliest makers. A shard seeds all, as a
        # whole run does, so no tool stays untested merely because it was run apart.
        for tool in result.having("untested") if result else ():
            shard = (self.tools.index(tool.name) + 1, len(self.tools))
            self._keep([tool.name], replace(self.settings, shard=shard))

    def _keep(self, tools: list[str], settings: Settings) -> RunResult | None:
        try:
            with closing(run(settings)) as events:
                [result] = (event.result for event in events if isinstance(event, Finished))
        except AdlcError as error:
            self._results |= dict.fromkeys(tools, error)
            return None
        self._results |= dict.fromkeys(tools, result)
        return result
