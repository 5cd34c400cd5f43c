"""The strategy for a tool that renames a note and updates the links to it."""

import posixpath
from collections.abc import Iterator

from adlc.model.case import ArenaCase
from adlc.model.oracle import KeepsLinks
from adlc.model.pointer import replaced, value_at
from adlc.model.step import Plant
from adlc.strategies.strategy import Argument, Kind, Variation, WholeCall, strategy, varied

LINKER = "adlclinks.md"

_NOTE = "adlcnote"
# Each means something in a link, or in the replacement text of a regular expression.
_AWKWARD = ("a)b", "a b", "a(b", "a#b", "a]]b", "a|b", "a$&b", "a\\1b")


@strategy(Kind.CONTENT)
def awkward_name(argument: Argument) -> Iterator[Variation]:
    oracles = (KeepsLinks(LINKER, argument.kept_links),)
    for name in _AWKWARD if argument.kept_links else ():
        if rename := _rename(argument, name):
            yield rename._replace(oracles=oracles)


def plain_rename(argument: Argument) -> ArenaCase | None:
    """The experiment that shows which links the tool keeps, if `argument` is a file's new name."""
    rename = _rename(argument, "adlcrenamed")
    return rename and varied(argument.base, argument.pointer, "unique_word", rename)


def _rename(argument: Argument, name: str) -> Variation | None:
    """Of a Markdown note, which another beside it links to in each style."""
    target = argument.role.path if argument.role and argument.role.created else None
    removed = [(at, role.path) for at, role in argument.paths.items() if role.is_removed]
    if not (target and removed):
        return None
    pointer, source = removed[0]
    if not (source and source.referent):
        return None
    arguments, plants, suffix = argument.base.call.arguments, [], target.suffix
    folder, note = posixpath.split(source.referent)
    if source.suffix and source.suffix != ".md":
        note, suffix = f"{_NOTE}.md", ".md" if suffix else ""
        arguments = replaced(arguments, pointer, _beside(value_at(arguments, pointer), note))
        plants.append(Plant("file", posixpath.join(folder, note), "# Note\n"))
    links = (
        f"# Links\n\ninline: [text]({note})\n\nwiki: [[{note.removesuffix('.md')}]]\n\n"
        f"See [defined].\n\n[defined]: {note}\n"
    )
    plants.append(Plant("file", posixpath.join(folder, LINKER), links))
    arguments = replaced(arguments, argument.pointer, _beside(argument.value, name + suffix))
    return Variation(WholeCall(arguments), tuple(plants))


def _beside(path: str, name: str) -> str:
    return posixpath.join(posixpath.dirname(path), name)
