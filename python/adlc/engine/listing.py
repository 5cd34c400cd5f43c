"""A server's tools, for a caller that calls none of them."""

from typing import NamedTuple

from adlc.config.settings import Settings
from adlc.engine.selection import Selection, select
from adlc.guess.tool import ToolProfile
from adlc.lab.lab import Lab
from adlc.lab.target import Target
from adlc.model.result import ServerIdentity


class ToolList(NamedTuple):
    server: ServerIdentity
    tools: tuple[ToolProfile, ...]
    may_meet_itself: bool
    caution: str | None

    @classmethod
    def by(cls, lab: Lab) -> "ToolList":
        tools = tuple(lab.tools.first.values())
        return cls(lab.info, tools, lab.may_meet_itself, lab.target.caution)


def listing(settings: Settings) -> tuple[ToolList, Selection]:
    with Lab(Target.of(settings)) as lab:
        listed = ToolList.by(lab)
    listed = listed._replace(tools=tuple(tool for tool in listed.tools if not tool.is_resource))
    return listed, select(listed.tools, lab.target)
