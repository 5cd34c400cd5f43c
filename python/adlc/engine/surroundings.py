"""What strategies must know about a server, from its settings and its list of tools."""

import re
from pathlib import Path

from adlc.engine.listing import ToolList
from adlc.guess.tool import ABOUT_SQL
from adlc.lab.target import Target
from adlc.strategies.strategy import Surroundings

_HIDDEN = re.compile(r"(?<![\w./*~-])\.[a-z][\w-]{4,30}(?![\w.-])")
_MAX_HIDDEN = 3


def surroundings(target: Target, listed: ToolList) -> Surroundings:
    settings = target.settings
    launch = (*settings.command, *settings.env.values())
    texts = [f"{tool.name} {tool.declared.description[:2_000]}" for tool in listed.tools]
    there = Path(settings.fixture).glob(".*/") if settings.fixture else ()
    hidden = dict.fromkeys(
        _HIDDEN.findall(" ".join([*launch, *sorted(it.name for it in there), *texts]))
    )
    # Far down a long description, a database is only an example.
    openings = (listed.server.name, *(text[:400] for text in texts))
    return Surroundings(
        takes_relative_paths=target.takes_relative_paths,
        expands_into_arena=target.starts_in_workspace and "HOME" not in settings.env,
        is_contained=target.is_contained,
        knows_sql=bool(settings.postgres)
        or (not target.has_no_sql and any(map(ABOUT_SQL.search, openings))),
        launch=launch,
        hidden_names=tuple(hidden)[:_MAX_HIDDEN],
        is_watched=target.is_watched,
        must_contain=settings.contained,
        may_reach_real_data=bool(settings.postgres) or not target.may_accept,
    )
