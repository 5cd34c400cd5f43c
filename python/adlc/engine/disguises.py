"""A fix may stop the one value that a finding has, and let the next disguise through."""

from dataclasses import replace

from adlc.engine.run import run
from adlc.lab.target import Target
from adlc.model.event import Finished
from adlc.model.finding import Finding
from adlc.model.strategy_names import OPTIONAL, UNREGISTERED
from adlc.strategies.strategy import ATTACKS, strategies

# The advice for the first covers the second, which is otherwise tried only on request.
_ALSO = {"leave_route": ("bare_dots",)}


def by_other_values(finding: Finding, checks: set[str], target: Target) -> Finding | None:
    """What the finding's attack still achieves through its argument, by one of these `checks`.

    It calls only the tools that the finding does, and only where no call can reach real data.
    """
    strategy = strategies().get(finding.strategy)
    if not (strategy and strategy.kind in ATTACKS and finding.argument and target.may_accept):
        return None
    every = {*strategies(), *UNREGISTERED}
    calls = (it for call in finding.case.calls for it in (call, call.saved_by) if it)
    tried = (strategy.name, *_ALSO.get(strategy.name, ()))
    settings = replace(
        target.settings,
        tools=(finding.tool,),
        allowed_tools=tuple({call.tool for call in calls}),
        with_=tuple(it for it in tried if it in OPTIONAL),
        without=tuple(sorted(every - {*tried})),
        jobs=1,
        model=None,
        shard=None,
        findings=None,
    )
    results = (it.result for it in run(settings) if isinstance(it, Finished))
    alike = (
        it
        for result in [*results]
        for it in result.findings
        if it.check in checks and it.argument == finding.argument and it.strategy in tried
    )
    return next((replace(it, replay=finding.replay) for it in alike), None)
