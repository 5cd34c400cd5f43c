"""The annotations that an author could add, ready to paste."""

import json
import textwrap

from adlc.model.result import RunResult, ToolResult
from adlc.model.text import counted, printable
from adlc.report.footprints import listed
from adlc.report.layout import BLANK, Line, heading

CAVEAT = "Check each in the code: adlc cannot see other calls, or the server's memory."
_MAX_GROUPS = 3
_MAX_NAMES = 4


def to_paste(tool: ToolResult) -> str:
    return json.dumps(tool.suggested_annotations)


def hint_lines(result: RunResult, width: int) -> list[Line]:
    """Tools that need the same share an entry. Those that declare the opposite come first."""
    groups: dict[tuple[bool, str], list[ToolResult]] = {}
    for tool in (it for it in result.tools if it.suggested_annotations):
        is_only_missing = tool.hints.keys().isdisjoint(tool.suggested_annotations)
        groups.setdefault((is_only_missing, to_paste(tool)), []).append(tool)
    if not groups:
        return []
    order = sorted(groups, key=lambda key: (key[0], -len(groups[key])))
    lines = [heading("Annotations to declare", "--json and --html give them by tool")]
    for key in order[:_MAX_GROUPS]:
        is_only_missing, annotations = key
        title = listed([it.name for it in groups[key]], _MAX_NAMES) + (
            "" if is_only_missing else ": declared otherwise"
        )
        bases = dict.fromkeys(hint.basis for it in groups[key] for hint in it.hints_to_declare)
        lines += _wrapped(title, 2, width, "bold")
        lines += _wrapped(annotations.replace(": ", ":\0"), 4, width, "cyan")
        lines += _wrapped(printable(f"seen: {'; '.join(bases)}", 600), 4, width, "dim")
    if left := sum(len(groups[key]) for key in order[_MAX_GROUPS:]):
        lines += _wrapped(f"... and {counted(left, 'more tool')}", 2, width, "")
    return [*lines, *_wrapped(CAVEAT, 2, width, "dim"), BLANK]


def _wrapped(text: str, indent: int, width: int, style: str) -> list[Line]:
    """A NUL is a space at which no line ends."""
    parts = textwrap.wrap(
        text, max(width - indent, 30), break_long_words=False, break_on_hyphens=False
    )
    return [((" " * indent + part.replace("\0", " "), style),) for part in parts]
