"""A tool's best call, and what is known from making it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from adlc.guess.seeds.knowledge import Knowledge
from adlc.guess.tool import ToolProfile
from adlc.model.case import ArenaCase
from adlc.model.step import Call

UNCHANGED = "it replied with success, but no change was seen"
REFUSED = "no call worked; the best attempt got: "
NOT_ACCEPTED = "the server did not accept your call: "


@dataclass(frozen=True, slots=True)
class Seed:
    """Unless the call works, `failure` says why not, and `case` is the nearest attempt.

    `created` lists what it made in the workspace, and `returned` what it handed back. `is_late`
    marks a tool that answers first and writes afterwards. `oddities` are other attempts that
    failed a check. `known` is what there is to draw on after its setup, and `proposals` are other
    arguments from a model. `hosts` got its requests. It `sends` if it made one, or used an
    allowed connection. It `is_given` if it is the call of a user's spec.
    """

    tool: ToolProfile
    case: ArenaCase
    failure: str | None = None
    changes_state: bool = False
    uses_database: bool = False
    created: tuple[str, ...] = ()
    returned: Mapping[str, Any] = field(default_factory=dict)
    is_late: bool = False
    hosts: tuple[str, ...] = ()
    # How it failed after it had sent its request. Such a call is still good to make cases from.
    unfinished: str | None = None
    # It succeeded, but no answer of the stand-in led it on to the write that it seems meant for.
    skips_write: bool = False
    sends: bool = False
    uses_browser: bool = False
    oddities: tuple[ArenaCase, ...] = ()
    known: Knowledge = field(default_factory=lambda: Knowledge((), ()))
    proposals: tuple[Mapping[str, Any], ...] = ()
    is_given: bool = False

    @property
    def has_succeeded(self) -> bool:
        return not (self.failure or self.unfinished)

    @property
    def opens_page(self) -> bool:
        """Unlike a call during which the browser loads its start page."""
        return self.uses_browser and any(it in str(self.case.call.arguments) for it in self.hosts)

    @property
    def refusal(self) -> str | None:
        """What to tell the user, if the call is theirs and the server did not accept it."""
        if not (self.is_given and self.failure and self.failure.startswith(REFUSED)):
            return None
        return (
            f"{NOT_ACCEPTED}{self.failure.removeprefix(REFUSED)}\n"
            "The files that a spec needs come from --fixture"
        )

    @property
    def plain(self) -> ArenaCase:
        """The call, with nothing expected of it."""
        return replace(self.case, oracles=())

    @property
    def as_setup(self) -> Call:
        return replace(self.case.call, saved_by=None)

    def awaited(self, case: ArenaCase) -> ArenaCase:
        """A case of this tool, with the time to finish if the tool is late."""
        return replace(case, waits="after_success") if self.is_late else case
