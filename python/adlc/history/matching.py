"""Which lines two texts share, in a time that grows as n log n whatever they hold."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

Pair = tuple[int, int]

_DEEPEST = 6


def shared_lines(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """Their indexes, rising on both sides. Among many repeated lines it may miss some."""
    return list(_shared(old, new, range(len(old)), range(len(new)), _DEEPEST))


def _shared(
    old: Sequence[str], new: Sequence[str], left: range, right: range, depth: int
) -> Iterator[Pair]:
    most, head, tail = min(len(left), len(right)), 0, 0
    while head < most and old[left[head]] == new[right[head]]:
        head += 1
    while head + tail < most and old[left[-1 - tail]] == new[right[-1 - tail]]:
        tail += 1
    yield from zip(left[:head], right[:head], strict=True)
    i, j, left_end, right_end = left.start + head, right.start + head, left.stop, right.stop
    left_end, right_end = left_end - tail, right_end - tail
    if depth and head + tail < most:
        once_old, once_new = _once(old, range(i, left_end)), _once(new, range(j, right_end))
        anchors = _rising([(at, once_new[it]) for it, at in once_old.items() if it in once_new])
        for a, b in anchors:
            yield from _shared(old, new, range(i, a), range(j, b), depth - 1)
            yield a, b
            i, j = a + 1, b + 1
        if anchors:
            yield from _shared(old, new, range(i, left_end), range(j, right_end), depth - 1)
    yield from zip(range(left_end, left.stop), range(right_end, right.stop), strict=True)


def _once(lines: Sequence[str], within: range) -> dict[str, int]:
    counts = Counter(lines[at] for at in within)
    return {lines[at]: at for at in within if counts[lines[at]] == 1}


def _rising(pairs: list[Pair]) -> list[Pair]:
    """The longest selection of `pairs` in which the second numbers rise too."""
    ends: list[Pair] = []
    before: dict[Pair, Pair | None] = {}
    for pair in pairs:
        at = bisect_left(ends, pair[1], key=lambda it: it[1])
        before[pair] = ends[at - 1] if at else None
        ends[at : at + 1] = [pair]
    chain, last = [], ends[-1] if ends else None
    while last:
        chain.append(last)
        last = before[last]
    return chain[::-1]
