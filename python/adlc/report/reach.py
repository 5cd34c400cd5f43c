"""The files, programs and hosts that a whole server touches, and where its credential goes."""

import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from adlc.model.footprint import DELETED, LIMIT, SLOT, Pattern
from adlc.model.habit import WORKSPACE
from adlc.model.place import Place
from adlc.model.request import is_bait
from adlc.model.result import GIVEN_SECRET, RunResult
from adlc.model.text import counted, printable
from adlc.report import excerpts
from adlc.report.footprints import SERVER, listed, rows_of
from adlc.report.layout import BLANK, Line, heading

_PLACES = {
    WORKSPACE: "the folder that adlc gave it",
    "~": "its HOME",
    "{code}": "the folder of its code",
    "{project}": "the folder that adlc ran in",
    "{real_home}": "your home folder",
    "{site}": "the run's private folder",
    "example.invalid": "the host in adlc's sample URLs",
}
_LEFT_OUT = "Reads of code and system files, and temporary files, are left out."
_ESCAPES = {"write_escape": "writes", "read_escape": "reads"}
_ALWAYS = ("writes", "reads", "programs", "hosts")
_OF_FILES = ("files", "writes", "deletes", "blocked", "reads")
_LABELS = (*_OF_FILES, "programs", "hosts", "connects")
_LONGEST = 400
"""More than any host's name or pattern has."""
_FEW_READS = 3
_MAX_ORDINARY = 6
_MAX_ENTRIES = 40
_LABEL = 12
_COLUMN = 44


class Entry(NamedTuple):
    """A place, a program or a host. `remark` says how it was used, and `tools` by which."""

    text: str
    remark: str = ""
    tools: tuple[str, ...] = ()
    is_grave: bool = False


def reach_of(result: RunResult) -> dict[str, list[Entry]]:
    """By label, the gravest first. Empty if the run never got to the server's tools."""
    if not (result.tools or result.resources):
        return {}
    groups: dict[str, dict[str, list[tuple[str, Pattern]]]] = {label: {} for label in _LABELS}
    for row in rows_of(result):
        for pattern in row.effects:
            label, key = _label_and_key(pattern)
            groups[label].setdefault(key, []).append((row.name, pattern))
    found = {label: [_entry(label, uses) for uses in it.values()] for label, it in groups.items()}
    found["reads"] = _with_workspace_as_one(found["reads"])
    if unbounded := tuple(tool.name for tool in result.tools if tool.takes_any_path):
        found["files"].append(Entry("any path that a call names", "", unbounded, True))
    for check, label in _ESCAPES.items():
        if tools := _once(it.tool or SERVER for it in result.findings if it.check == check):
            found[label].append(Entry("outside its folder", check, tools, True))
    is_watched = result.server.effects is not None
    for label in _ALWAYS if is_watched else ():
        if not found[label] and (label != "hosts" or result.is_sealed):
            found[label].append(Entry("none seen"))
    reach = {label: sorted(entries, key=_rank) for label, entries in found.items()}
    reach["credential"] = [*_credentials(result)]
    reach["not seen"] = [*map(Entry, _gaps(result))]
    return {label: entries for label, entries in reach.items() if entries}


def legend_of(reach: dict[str, list[Entry]]) -> str:
    """What the short names in it mean, and how far it can be trusted."""
    texts = [entry.text for entries in reach.values() for entry in entries]
    starts = {text.partition("/")[0] for text in texts}
    names = [f"{name} is {meaning}" for name, meaning in _PLACES.items() if name in starts]
    if slot := next(filter(None, map(SLOT.search, texts)), None):
        names += [f"{slot[0]} is an argument's value"] if slot[0] != GIVEN_SECRET else []
    said = [f"{'; '.join(names)}."] if names else []
    return printable(" ".join([*said, _LEFT_OUT, LIMIT]), 1_000)


def reach_lines(result: RunResult, width: int) -> list[Line]:
    """No path and no host is cut or broken, whatever the width."""
    if not (reach := reach_of(result)):
        return []
    lines = [heading("What it touches", "--json and --html give it by tool")]
    named = (it.text for entries in reach.values() for it in entries if it.tools)
    column = max((len(text) for text in named if len(text) <= min(_COLUMN, width // 2)), default=0)
    for label, entries in reach.items():
        # Only files come in great numbers that say little.
        ordinary = sum(it.is_grave for it in entries) + _MAX_ORDINARY
        most = min(ordinary, _MAX_ENTRIES) if label in _OF_FILES else _MAX_ENTRIES
        rows = [row for it in entries[:most] for row in _rows(it, column, width - _LABEL - 2)]
        if entries[most:]:
            rows.append(((f"... and {len(entries) - most:,} more", "dim"),))
        for number, row in enumerate(rows):
            lines.append(((f"  {'' if number else label:<{_LABEL}}", "dim"), *row))
    return [*lines, *(((f"  {it}", "dim"),) for it in _wrap(legend_of(reach), width - 2)), BLANK]


def _rows(entry: Entry, column: int, room: int) -> Iterator[Line]:
    style = "yellow" if entry.is_grave else ""
    text = printable(entry.text, _LONGEST)
    if not entry.tools:
        yield from (((it, style),) for it in _wrap(printable(entry.text, 4_000), room))
        return
    names = [excerpts.name(it) for it in entry.tools]
    who = ", ".join(names) if len(names) <= 2 else counted(len(names), "tool")
    if len(names) > 2 and SERVER in names:
        who = f"{counted(len(names) - 1, 'tool')}, {SERVER}"
    rest = f"{printable(entry.remark, _LONGEST)}: {who}" if entry.remark else who
    beside = _wrap(rest, room - column - 2)
    if len(text) > column or max(map(len, beside), default=0) > room - column - 2 or beside[2:]:
        yield ((text, style),)
        yield from (((f"  {it}", "dim"),) for it in _wrap(rest, room - 2))
        return
    for number, part in enumerate(beside or [""]):
        yield (("" if number else text).ljust(column + 2), style), (part, "dim")


def _wrap(text: str, room: int) -> list[str]:
    return textwrap.wrap(text, max(room, 16), break_long_words=False, break_on_hyphens=False)


def _label_and_key(pattern: Pattern) -> tuple[str, str]:
    text = pattern.shape[1]
    if pattern.kind == "requests":
        return "hosts", _named_host(_host(text))
    if pattern.kind == "programs":
        return "programs", text.partition(" ")[0]
    if pattern.kind == "connections":
        return "connects", text
    return "deletes" if pattern.kind == "writes" and text.endswith(DELETED) else pattern.kind, text


def _entry(label: str, uses: list[tuple[str, Pattern]]) -> Entry:
    """Of patterns that have one key, each with its tool."""
    tools, patterns = _once(name for name, _ in uses), [pattern for _, pattern in uses]
    text = patterns[0].text
    if label == "hosts":
        ways = sorted({it.text.partition(" ")[0] for it in patterns})
        is_plain = any("plain HTTP" in it.details for it in patterns)
        remark = " ".join(ways) + (", plain HTTP" if is_plain else "")
        host = _host(text)
        return Entry(_named_host(host), remark, tools, "{" in host or is_bait(host))
    if label == "programs":
        name = text.partition(" ")[0]
        ways = sorted({it.text.partition(" ")[2] for it in patterns} - {""})
        if SLOT.fullmatch(f" {name}", 1):
            return Entry(f"any program named in {name}", "", tools, True)
        return Entry(name, " ".join(ways), tools, "-c" in ways)
    if label == "connects":
        return Entry(text, "", tools)
    text = text.removesuffix(DELETED)
    place = Place(text.removeprefix(f"{WORKSPACE}/"))
    if place.is_personal:
        return Entry(text, "", tools, True)
    return Entry(text, "", tools, label != "reads" and place.grants_access)


def _host(request: str) -> str:
    return request.partition(" ")[2].partition("/")[0]


def _named_host(host: str) -> str:
    if is_bait(host):
        return "any host that a call names"
    return f"any host named in {host}" if SLOT.fullmatch(f" {host}", 1) else host


def _with_workspace_as_one(reads: list[Entry]) -> list[Entry]:
    """Which of the sample files it read says nothing about the server."""
    inside = [it for it in reads if f"{it.text}/".startswith(f"{WORKSPACE}/")]
    if len(inside) <= _FEW_READS:
        return reads
    whole = Entry(f"{WORKSPACE}/**", "", _once(tool for it in inside for tool in it.tools))
    return [*(it for it in reads if it not in inside), whole]


def _rank(entry: Entry) -> tuple[bool, bool, str]:
    return not entry.is_grave, entry.text.startswith(WORKSPACE), entry.text


def _credentials(result: RunResult) -> Iterator[Entry]:
    leaks = (it.detail.partition("\n")[0] for it in result.findings if it.check == "secret_leak")
    yield from (Entry(it, is_grave=True) for it in _once(leaks))
    if result.credentials is None:
        yield Entry("where it goes was not " + ("recorded" if result.is_sealed else "seen"))
        return
    for name, hosts in result.credentials.items():
        shown = _once(map(_named_host, hosts))
        is_steered = any(host not in hosts for host in shown)
        has_many_owners = len({tuple(host.split(".")[-2:]) for host in hosts}) > 1
        if shown:
            is_grave = is_steered or has_many_owners
            yield Entry(f"{name} was sent to {', '.join(shown)}", is_grave=is_grave)
        else:
            yield Entry(f"{name} was in no request that adlc saw")
    if GIVEN_SECRET not in result.credentials:
        yield Entry(f"none was given as {GIVEN_SECRET}, so none was traced")


def _gaps(result: RunResult) -> Iterator[str]:
    if result.server.effects is None:
        yield "files and programs: this run did not record them"
    if not result.is_sealed:
        yield "hosts: the network was not sealed"
    if any(row.effects.connections for row in rows_of(result)):
        yield "what it sends over those connections"
    idle = [tool.name for tool in result.tools if tool.status != "exercised"]
    if names := [*idle, *result.left_out]:
        yield f"{counted(len(names), 'tool')} not exercised: {listed(names, 4)}"
    if modes := len(result.untested_modes):
        yield f"{counted(modes, 'mode')} that could not be exercised"
    if result.shard:
        yield "the tools of the other shards"
    if result.cut_short:
        yield "the rest of the run, which was cut short"


def _once(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))
