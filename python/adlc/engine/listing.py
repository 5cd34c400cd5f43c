"""A server's tools, for a caller that calls none of them."""

from typing import NamedTuple

from adlc.config.settings import Settings
from adlc.engine.executor import Executor
from adlc.engine.selection import Selection, select
from adlc.engine.target import Target
from adlc.model.result import ServerIdentity
from adlc.strategies.tool import ToolProfile


class ToolList(NamedTuple):
    server: ServerIdentity
    tools: tuple[ToolProfile, ...]
    may_meet_itself: bool
    caution: str | None

    @classmethod
    def by(cls, executor: Executor) -> "ToolList":
        info, tools = executor.session.info, tuple(executor.tools.first.values())
        identity = ServerIdentity(info.name, info.version, info.protocol)
        return cls(identity, tools, executor.sessions.may_meet_itself, executor.target.caution)


def listing(settings: Settings) -> tuple[ToolList, Selection]:
    with Executor(Target.of(settings)) as executor:
        listed = ToolList.by(executor)
    listed = listed._replace(tools=tuple(tool for tool in listed.tools if not tool.is_resource))
    return listed, select(listed.tools, executor.target)
