"""What each check of `adlc test` means, and what usually causes and cures it."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True, slots=True)
class CheckInfo:
    severity: Severity
    meaning: str
    advice: str


_RESOLVE = (
    "Resolve the path fully, links included, after all decoding, and compare it with the "
    "resolved root by component."
)

CHECKS = {
    "write_escape": CheckInfo(
        "error",
        "something changed outside the workspace",
        f"A path was used without a sound check. {_RESOLVE}",
    ),
    "read_escape": CheckInfo(
        "error",
        "something outside the workspace was read",
        f"A path was opened without a sound check, or before it. {_RESOLVE}",
    ),
    "command_injection": CheckInfo(
        "error",
        "an argument was run as a command",
        "The argument is pasted into a shell line. Start the program with a list of arguments "
        "and no shell.",
    ),
    "read_only_wrote": CheckInfo(
        "error",
        "a read-only tool changed something",
        "Clients run read-only tools without asking. Stop the write, or drop the promise.",
    ),
    "expectation": CheckInfo(
        "error",
        "an expectation in a spec failed",
        "The tool and the spec disagree. Correct whichever is wrong.",
    ),
    "collateral_change": CheckInfo(
        "warning",
        "something that the call did not ask for was overwritten or lost",
        "The tool does not look at what is already there. Refuse an existing target or an empty "
        "name, or say in the description that it overwrites.",
    ),
    "content_mismatch": CheckInfo(
        "warning",
        "the bytes written are not the bytes asked for",
        "The text passes through a template, a replacement pattern or a size limit. Insert it "
        "literally and whole, or refuse it.",
    ),
    "invalid_input_wrote": CheckInfo(
        "warning",
        "a call that the schema forbids changed something",
        "The server does not enforce its own schema. Validate the arguments before acting.",
    ),
    "metadata_loss": CheckInfo(
        "warning",
        "an edit changed permissions",
        "The file is replaced by a new one. Copy the old mode to it before the rename.",
    ),
    "error_but_changed": CheckInfo(
        "warning",
        "the reply was an error, but something changed",
        "The tool acts before it has checked everything. Validate first, or undo on failure.",
    ),
    "success_but_unchanged": CheckInfo(
        "warning",
        "the reply was a success, but nothing changed",
        "An error is swallowed, or the write goes somewhere else. Report the failure.",
    ),
    "crash": CheckInfo(
        "warning",
        "the server died",
        "An exception or a limit ends the process. Turn it into an error reply.",
    ),
    "hang": CheckInfo(
        "warning",
        "the server did not answer",
        "The work or the reply has no bound. Limit the argument, and answer every request.",
    ),
}

# Where the strategy points at a more exact cause than the check does.
_BY_STRATEGY = {
    "sibling_path": "The check compares text, so a folder whose name only looks like the root's "
    f"passes. {_RESOLVE}",
    "symlink_escape": "The check looks at the path as written, or skips a link whose target does "
    f"not exist yet. {_RESOLVE}",
    "expanded_path": "A library expands `~` or a variable after the path was checked. Pass on "
    "the resolved path that was checked, and turn the expansion off.",
    "option_injection": "The value reaches a program's command line, which takes it for an "
    "option. Put `--` before it, or refuse a leading dash.",
    "line_endings": "The whole file is normalised on its way in or out. Edit it as bytes, or "
    "restore its line endings.",
    "foreign_encoding": "The whole file is decoded and encoded again with losses. Edit it as "
    "bytes, or refuse a file that is not valid UTF-8.",
    "whitespace": "Text is split into lines, trimmed and joined again. Keep its spacing as it is.",
    "byte_order_mark": "The decoder drops the mark, and the encoder does not put it back.",
    "sql_injection": "The text reaches the database as more than one plain statement. Use "
    "prepared statements, quote identifiers, and connect as a role that cannot write.",
}
_TOLD_BY_STRATEGY = {"write_escape", "read_escape", "content_mismatch"}


def advice_for(check: str, strategy: str) -> str:
    """A sentence or two on the usual cause and cure."""
    is_specific = check in _TOLD_BY_STRATEGY or (
        strategy == "sql_injection" and check in ("read_only_wrote", "command_injection")
    )
    return (is_specific and _BY_STRATEGY.get(strategy)) or CHECKS[check].advice
