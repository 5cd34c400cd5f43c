"""Puts back what one interval changed."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from adlc import _native
from adlc._native import Entry
from adlc.guard.choosing import last_change
from adlc.guard.judging import Judge
from adlc.guard.recorder import close_interval
from adlc.guard.restoring import Restoration, with_closed_folders
from adlc.guard.store import Store
from adlc.guard.telling import breaches_in
from adlc.guard.timeline import Timeline
from adlc.guard.undo_plan import Planner, UndoPlan, loses, needs_content
from adlc.model.errors import AdlcError, InputError
from adlc.model.history import Interval, PathChange


@dataclass(frozen=True)
class Undo:
    target: int
    plan: UndoPlan
    # Its own id, by which it can be undone in turn. None if it changed nothing.
    id: int | None = None
    # Whether it went on with an undo that had been cut short.
    is_resumed: bool = False


def undo(root: str, id: int | None, *, is_dry: bool = False, is_partial: bool = False) -> Undo:
    """With an obstacle in its plan it changes nothing, unless it `is_partial` or is resumed."""
    store = Store(root)
    with store.locked():
        timeline = Timeline(store)
        state = timeline.state
        close_interval(timeline)
        timeline.follow_rules()
        timeline.commit()
        own = store.interval(state.undoing) if state.undoing else None
        if own and own.undoes and id in (None, own.undoes):
            target, plan = own.undoes, Planner(timeline).to_finish(own)
        else:
            chosen = last_change(store.intervals(), state) if id is None else _named(timeline, id)
            if own and not is_dry:
                _conclude(timeline, own)
                chosen = _named(timeline, chosen.id)
            own, target, plan = None, chosen.id, Planner(timeline).to_undo(chosen)
        is_refused = plan.obstacles and not is_partial
        if is_dry or (not own and (is_refused or not plan.steps)):
            return Undo(target, plan, is_resumed=own is not None)
        return Undo(target, plan, _carry_out(timeline, target, plan, own), own is not None)


def _named(timeline: Timeline, id: int) -> Interval:
    if not 0 < id < timeline.state.next_id:
        raise InputError(f"there is no {id} in the history; see `adlc history`")
    if interval := timeline.store.interval(id):
        return interval
    raise InputError(f"{id} is no longer kept; max_store in [guard] bounds the history")


def _carry_out(timeline: Timeline, target: int, plan: UndoPlan, resumed: Interval | None) -> int:
    state, store = timeline.state, timeline.store
    steps = [PathChange(timeline.absolute(it.path), it.before, it.after) for it in plan.steps]
    steps = with_closed_folders(steps, state.view.get)
    restoration = Restoration(steps)
    own = resumed or Interval(0, "undo", state.time, state.time)
    try:
        store.begin_growing()
        _secure(store, steps)
        known = {it.path: it for it in (*plan.steps, *own.changes)}
        for step in steps:
            path = timeline.relative(step.path)
            known.setdefault(path, PathChange(path, step.before, step.after))
        own.changes, own.undoes = [known[path] for path in sorted(known)], target
        if resumed:
            store.save_interval(own, is_durable=True)
        else:
            _warn_running_calls(timeline, steps, target)
            timeline.record(own, is_durable=True)
        state.undoing, state.drafts = own.id, [*restoration.drafts.values()]
        timeline.commit(is_durable=True)
        restoration.build(lambda entry: store.contents.path(entry.digest or ""))
    except (OSError, AdlcError) as error:
        if not resumed:
            _withdraw(store)
        raise AdlcError(f"undo changed nothing: {error}") from None
    try:
        restoration.swap()
        state.drafts = []
        close_interval(timeline)
        _conclude(timeline, own)
    except (OSError, AdlcError) as error:
        raise AdlcError(f"undo did not finish: {error}. Run it again to finish it") from None
    return own.id


def _secure(store: Store, steps: list[PathChange]) -> None:
    """Makes sure of every content that goes, and then of every one that comes."""
    going = [(it.path, it.before) for it in steps if it.before and loses(it)]
    for path, entry in going:
        if not _is_whole_at(path, entry) or not (_is_kept(store, entry) or store.add(path, entry)):
            raise AdlcError(f"{path} changed while undo was at work")
    for step in filter(needs_content, steps):
        if step.after and not _is_kept(store, step.after):
            raise AdlcError(f"the kept content of {step.path} is damaged")
    if going:
        # One call, since a sync of each of thousands of files would take minutes.
        os.sync()


def _is_kept(store: Store, entry: Entry) -> bool:
    digest = entry.digest or ""
    return store.contents.touch(digest) and _is_whole_at(store.contents.path(digest), entry)


def _is_whole_at(path: str, entry: Entry) -> bool:
    return _native.measure(path) == (entry.size, entry.digest)


def _warn_running_calls(timeline: Timeline, steps: list[PathChange], target: int) -> None:
    """An agent may run undo itself. Unless it takes back a breach, the guard holds for that too."""
    state, undone = timeline.state, timeline.store.interval(target)
    if not state.open or not undone:
        return
    breached = {timeline.absolute(it.path) for it in undone.changes if it.breach and undone.calls}
    judge = Judge(state.root, state.rules, timeline.store.content)
    others = [PathChange(it.path, it.before, it.after) for it in steps if it.path not in breached]
    for call in state.open:
        call.doubts += (f"`adlc undo` {it}" for it in breaches_in(judge.judged(others, ())))


def _withdraw(store: Store) -> None:
    """If even this cannot be written, the undo stays one that is to be finished."""
    state = store.state()
    if state and state.undoing:
        own, state.undoing, state.drafts = state.undoing, None, []
        try:
            store.save_state(state)
            store.drop_interval(own)
        except OSError:
            return


def _conclude(timeline: Timeline, own: Interval) -> None:
    """Its record keeps only the steps that were taken."""
    own.changes = [*_taken(timeline, own)]
    if not own.changes:
        own.undoes = None
    timeline.store.save_interval(own)
    timeline.state.undoing = None
    timeline.commit()


def _taken(timeline: Timeline, own: Interval) -> Iterator[PathChange]:
    for step in own.changes:
        now = timeline.state.view.get(timeline.absolute(step.path))
        if now is None and step.before:
            step.after = None
        if now != step.before and step.before != step.after:
            yield step
