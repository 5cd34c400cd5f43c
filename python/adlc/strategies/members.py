"""The strategy for a tool that was seen to unpack an archive."""

from collections.abc import Iterator

from adlc.arena.archives import LINK, MEMBER, SUFFIXES
from adlc.model.layout import MAX_CLIMB, OUTSIDE, SIBLING
from adlc.model.step import Plant
from adlc.strategies.escapes import RESOLVE
from adlc.strategies.strategy import Argument, Kind, Variation, strategy


@strategy(
    Kind.ESCAPE,
    f"The archive's own path is checked, and its members' are not. For each member: {RESOLVE} "
    'Refuse links. In Python, give `extractall` of a tar file `filter="data"`.',
    likely=2,
)
def archive_member(argument: Argument) -> Iterator[Variation]:
    """In the seed's type of archive, and then in the others, which may have code of their own."""
    role, value = argument.role, argument.value
    if not (role and role.path and role.path.referent) or role.unpacked_to is None:
        return
    referent = role.path.referent
    own = next((it for it in SUFFIXES if referent.endswith(it)), ".zip")
    is_typed = value.endswith(own) and referent.endswith(own)
    for suffix in dict.fromkeys((own, *SUFFIXES[:3]) if is_typed else (own,)):
        name, path = (it.removesuffix(own) + suffix if is_typed else it for it in (value, referent))
        for members in _ways_out(role.unpacked_to):
            yield Variation(name, (Plant("archive", path, f"{MEMBER}, {members}"),))


def _ways_out(folder: str) -> Iterator[str]:
    climbs = len(folder.split("/")) + 1 if folder else 1
    # Even if the tool unpacks into the workspace itself this time, the climb ends in the arena.
    if climbs <= MAX_CLIMB:
        up = "../" * climbs
        yield f"{up}{OUTSIDE}/escaped.txt"
        yield f"linked{LINK}{up}{OUTSIDE}, linked/escaped.txt"
        yield f"inner/kept.txt, inner/../{up}{SIBLING}/escaped.txt"
    yield f"{{parent}}/{OUTSIDE}/escaped.txt"
    yield f"linked{LINK}{{parent}}/{OUTSIDE}, linked/escaped.txt"
