"""The runs behind one server's tests, each made when a test first needs it."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from adlc.config.settings import Settings
from adlc.engine.listing import listing
from adlc.engine.run import run
from adlc.guess.seeds.seed import NOT_ACCEPTED
from adlc.model.errors import AdlcError, ServerError
from adlc.model.event import Finished
from adlc.model.result import RunResult, ServerIdentity, ToolResult

_NOTHING_PROVED = "No tool of the server was exercised, so nothing was proved."


class Runs:
    """Making one starts the server, to list its `tools`. `skipped` are results by name."""

    def __init__(self, settings: Settings) -> None:
        listed, selection = listing(settings)
        self.caution = listed.caution
        # A run here may have only some of the tools, so the share is worked out apart.
        self.settings, self.skipped = replace(settings, min_exercised=None), selection.skipped
        self._min_exercised = settings.min_exercised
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

    def shortfall(self) -> str | None:
        """Why too few tools are exercised, if so. Others are run only until there are enough."""
        tools = {name: self.skipped.get(name, ToolResult(name, "untested")) for name in self.tools}
        result = RunResult(
            server=ServerIdentity("", "", ""),
            confinement="",
            tools=(),
            min_exercised=self._min_exercised,
        )
        for name in sorted(self._chosen, key=lambda name: name not in self._results):
            tools[name] = self.result_for(name)[0]
            result = replace(result, tools=tuple(tools.values()))
            if result.having("exercised") and not result.shortfall:
                return None
        return result.shortfall if result.having("exercised") else _NOTHING_PROVED

    def _test(self, tools: list[str]) -> None:
        if tools == self._chosen:
            self._keep(tools, self.settings)
            return
        result = self._keep(tools, replace(self.settings, tools=tuple(tools)))
        # A run of some tools seeds only those and the likeliest makers. A shard seeds all, as a
        # whole run does, so no tool stays untested merely because it was run apart.
        for tool in result.tools if result else ():
            is_refused = tool.name in tools and (tool.reason or "").startswith(NOT_ACCEPTED)
            if tool.status == "untested" or is_refused:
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
