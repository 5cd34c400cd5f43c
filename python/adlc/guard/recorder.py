"""Judges the calls of agents, as hosts and proxies report them."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress

from adlc.guard.store import Store
from adlc.guard.telling import Report, breaches_in, lost_in, report_of
from adlc.guard.timeline import Timeline
from adlc.model import quick_json
from adlc.model.errors import AdlcError
from adlc.model.history import Call, Interval

# A call that its user refused, or whose host died, never reports its end.
_ABANDONED_AFTER = 15 * 60
_FORGOTTEN_AFTER = 24 * 60 * 60
_MAX_ARGUMENTS = 2**16


class Recorder:
    """No method raises: a fault is a report that is not a pass. One thread at a time may use it."""

    def __init__(self, root: str) -> None:
        self._store = Store(root)

    def begin(self, call: Call) -> Report:
        call.arguments = _bounded(call.arguments)
        return self._turn(lambda timeline: _begin(timeline, call))

    def end(self, call: Call) -> Report:
        """`call` may bring breaches, doubts and effects that only its caller saw."""
        call.arguments = _bounded(call.arguments)
        return self._turn(lambda timeline: _end(timeline, call), call)

    def rest(self, agent: str, *, is_gone: bool = False) -> Report:
        """The agent's turn is over, or its session, so none of its calls is still running."""
        return self._turn(lambda timeline: _rest(timeline, agent, is_gone))

    def prepare(self) -> Report:
        """Takes a look, so that the first call need not wait for every file to be kept."""
        return self._turn(lambda timeline: _report(timeline, _close(timeline, None)))

    def _turn(self, step: Callable[[Timeline], Report], ending: Call | None = None) -> Report:
        report = Report()
        try:
            with self._store.locked():
                timeline = Timeline(self._store)
                report = step(timeline)
                timeline.follow_rules()
                report.add_for_user(timeline.news)
                if report.interval:
                    timeline.record(report.interval)
                timeline.commit()
        except Exception as error:
            is_known = isinstance(error, AdlcError | OSError)
            report.add_fault(str(error) if is_known else f"internal error: {error!r}")
            if ending:
                with suppress(Exception):
                    self._record_fault(ending, report)
        return report

    def _record_fault(self, call: Call, report: Report) -> None:
        """Its changes stay unseen until a look succeeds, and are then blamed on no call."""
        with self._store.locked():
            timeline, now = Timeline(self._store), time.time()
            state = timeline.state
            state.open = [it for it in state.open if not it.is_same(call)]
            for each in (call, *state.open):
                each.doubts.append(report.fault)
            interval = Interval(0, "unclear", call.began or now, now)
            interval.calls, interval.ends_call, interval.status = [call], True, report.status
            timeline.record(interval)
            self._store.save_state(state)


def _begin(timeline: Timeline, call: Call) -> Report:
    state = timeline.state
    interval = _close(timeline, None)
    call.began = state.time
    state.open = [it for it in state.open if call.began - it.began < _ABANDONED_AFTER]
    timeline.follow_rules()
    if call.server is not None:
        _join_hosts_call(call, state.open)
    state.open.append(call)
    state.agents = {it: at for it, at in state.agents.items() if call.began - at < _FORGOTTEN_AFTER}
    if call.within is None:
        state.agents[call.agent] = call.began
    return _report(timeline, interval)


def _join_hosts_call(call: Call, running: list[Call]) -> None:
    """A hook and a proxy may both report one call. The host puts the server's name in front."""
    taken = {it.within for it in running}
    for outer in running:
        if outer.server is None and outer.tool.endswith(call.tool) and outer.key not in taken:
            call.within = outer.key
            return


def _end(timeline: Timeline, ended: Call) -> Report:
    state = timeline.state
    call = next((it for it in state.open if it.is_same(ended)), None)
    if call is None:
        call = ended
        call.doubts.append("its start was not seen, so earlier changes may be among these")
    else:
        call.is_error, call.effects = ended.is_error, ended.effects
        if call is not ended:
            call.breaches += ended.breaches
            call.doubts += ended.doubts
    interval = _close(timeline, call)
    state.open = [it for it in state.open if it is not call]
    if call.within is None:
        state.agents[call.agent] = state.time
    return _report(timeline, interval)


def _rest(timeline: Timeline, agent: str, is_gone: bool) -> Report:
    state, report = timeline.state, Report()
    if any(it.agent == agent for it in state.open):
        report = _report(timeline, _close(timeline, None))
        state.open = [it for it in state.open if it.agent != agent]
    if is_gone:
        state.agents.pop(agent, None)
    return report


def close_interval(timeline: Timeline) -> None:
    """Records what has changed since the last look, as no call's end."""
    if interval := _close(timeline, None):
        timeline.record(interval)


def _close(timeline: Timeline, ending: Call | None) -> Interval | None:
    """Looks, and blames the changes. None if nothing changed and no call ended."""
    state = timeline.state
    interval = timeline.look()
    doubts = [*filter(None, [state.rules.fault]), *timeline.doubts]
    outer = {it.within for it in state.open}
    running = [it for it in state.open if it.key not in outer or it is ending]
    if ending:
        others = [it for it in running if it is not ending] if interval.changes else []
        running, interval.ends_call = [ending, *others], True
    if running:
        _blame(interval, running, is_known=ending is None or ending in state.open)
        through_links = _written_through_links(timeline, interval)
        breaches = [*breaches_in(interval.changes), *through_links]
        for call in dict.fromkeys([*running, *state.open]):
            if interval.kind in ("call", "open"):
                call.breaches += breaches
                if any(it.breach and not it.left for it in interval.changes):
                    call.broke_in.append(interval.id)
            else:
                call.doubts += [f"this call or something else {it}" for it in breaches]
            call.doubts = list(dict.fromkeys([*call.doubts, *doubts]))
        is_failed = breaches or (ending and ending.breaches)
        is_doubted = running[0].doubts or not ending
        interval.status = "fail" if is_failed else "inconclusive" if is_doubted else "pass"
        if not (ending or breaches or running[0].doubts):
            interval.status = None
        interval.notes += lost_in(interval.changes, timeline.store.content)
    else:
        timeline.news += timeline.doubts
    return interval if ending or interval.changes else None


def _blame(interval: Interval, running: list[Call], *, is_known: bool) -> None:
    interval.calls = running
    if not is_known:
        interval.kind = "unclear"
    elif len(running) > 1:
        interval.kind = "shared"
    else:
        interval.kind = "call" if interval.ends_call else "open"


def _written_through_links(timeline: Timeline, interval: Interval) -> list[str]:
    """What changed where nothing is watched, by way of a link that was made in this interval."""

    made = []
    for change in interval.changes:
        if change.after and not change.left and change.after.kind != "dir":
            path = timeline.absolute(change.path)
            with suppress(OSError):
                is_hard = not change.before and os.lstat(path).st_nlink > 1
                if (change.after.kind == "symlink" or is_hard) and "/.git/" not in path:
                    made.append(path)
    if not made:
        return []
    from pathlib import Path

    from adlc.checks.links import written_through

    folders = [*map(Path, timeline.state.rules.folders)]
    found = written_through(made, folders, int(interval.began * 1e9))
    return [f"modified {path} (through a link)" for path in [*found][:20]]


def _report(timeline: Timeline, interval: Interval | None) -> Report:
    return report_of(interval, timeline.store.content) if interval else Report()


def _bounded(arguments: object) -> object:
    text = quick_json.dumps(arguments)
    return arguments if len(text) <= _MAX_ARGUMENTS else {"(cut)": text[:_MAX_ARGUMENTS]}
