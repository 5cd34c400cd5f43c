"""A tool's best call, and what is known from making it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from adlc.engine.nature import Nature
from adlc.model.trial import Trial


@dataclass(frozen=True, slots=True)
class Seed:
    """Unless the call works, `failure` says why not, and `trial` is the nearest attempt.

    `created` lists what it made in the workspace, and `returned` what it handed back. `is_late`
    marks a tool that answers first and writes afterwards. `oddities` are other attempts that
    failed a check.
    """

    nature: Nature
    trial: Trial
    failure: str | None = None
    changes_state: bool = False
    changes_rows: bool = False
    created: tuple[str, ...] = ()
    returned: Mapping[str, Any] = field(default_factory=dict)
    is_late: bool = False
    oddities: tuple[Trial, ...] = ()
