"""Which interval `adlc undo` means, and which have been undone."""

from collections.abc import Iterable, Iterator

from adlc.guard.state import State
from adlc.guard.telling import LOST
from adlc.guard.undo_plan import is_undone_by_design
from adlc.model.errors import InputError
from adlc.model.history import Interval

_ACTIVE_FOR = 15 * 60


def with_undoers(newest_first: Iterable[Interval]) -> Iterator[tuple[Interval, int | None]]:
    """Each with the id of the undo that took it back, unless that was itself taken back."""
    undoers: dict[int, int] = {}
    for interval in newest_first:
        if interval.undoes is not None and interval.id not in undoers:
            undoers.setdefault(interval.undoes, interval.id)
        yield interval, undoers.get(interval.id)


def last_change(newest_first: Iterable[Interval], state: State) -> Interval:
    """The last that a call made and that still stands. Raises unless it is plain which is meant."""
    ended: set[tuple[str, str]] = set()
    for interval, undoer in with_undoers(newest_first):
        if interval.ends_call and interval.kind != "unclear":
            ended.add((interval.calls[0].agent, interval.calls[0].key))
        if undoer or not interval.calls:
            continue
        if not any(map(is_undone_by_design, interval.changes)):
            if any(it.startswith(LOST) for it in interval.notes):
                raise InputError(
                    f"the last change is {interval.id}, which {LOST}. "
                    "For an earlier one, give its id from `adlc history`"
                )
            continue
        by_id = f"Look at it with `adlc history {interval.id}`, and give its id to undo it"
        if interval.kind == "unclear" or not ended & {(it.agent, it.key) for it in interval.calls}:
            raise InputError(
                f"the last change is {interval.id}, but adlc did not see both the start and the "
                f"end of its call, so it may hold edits of your own. {by_id}"
            )
        recent = (it for it, at in state.agents.items() if at > interval.ended - _ACTIVE_FOR)
        agents = {*recent, *(it.agent for it in interval.calls if it.within is None)}
        if len(agents) > 1:
            raise InputError(
                f"{len(agents)} agents are active here, so undo needs an id. "
                f"The last change is {interval.id}. {by_id}"
            )
        return interval
    raise InputError("no call has made a change that is still to undo; see `adlc history`")
