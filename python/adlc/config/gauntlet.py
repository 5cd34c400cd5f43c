"""Everything that shapes a run of `adlc gauntlet tests`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from adlc.config import values
from adlc.config.choices import Choices
from adlc.config.keys import Key
from adlc.model.fields import spelled
from adlc.model.gauntlet import OF_SUITES, MutationClass


@dataclass(frozen=True, slots=True, kw_only=True)
class SuiteSettings:
    """`jobs` of 0 leaves their number to adlc. `accept` gives a reason for each pattern of ids."""

    targets: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    without: tuple[MutationClass, ...] = ()
    since: str | None = None
    shard: tuple[int, int] | None = None
    accept: Mapping[str, str] = field(default_factory=dict)

    jobs: int = 0
    timeout: float | None = None
    max_time: float | None = None

    unconfined: bool = False
    network: str = "sealed"
    allow_hosts: tuple[str, ...] = ()
    keep_home: bool = False
    allow_write: tuple[Path, ...] = ()
    no_copy: tuple[Path, ...] = ()


def classes(value: object) -> tuple[MutationClass, ...]:
    names = (name.strip() for each in values.texts(value) for name in each.split(","))
    known = [each.value for each in OF_SUITES]
    return tuple(MutationClass(spelled(name, known, "class")) for name in names)


def arguments(value: object) -> tuple[str, ...]:
    return () if value in ([], "") else values.words(value)


# fmt: off
OPTIONS = (
    Key("without", classes, "CLASS", "Leave out this class of sabotage.", "without"),
    Key("since", values.text, "REF", "Sabotage only what has changed since this branch or commit."),
    Key("shard", values.shard, "K/N",
        "Split the functions into N shards, and sabotage only the Kth."),

    Key("jobs", values.jobs, "N",
        "Try this many sabotaged versions at once. [default: one per CPU]"),
    Key("timeout", values.time_limit, "TIME",
        "The time limit for one test. [default: based on its time without sabotage]"),
    Key("max_time", values.time_limit, "TIME", "Stop after this time, and write the reports."),

    Key("unconfined", values.flag, None, "Run even if the tests cannot be confined."),
    Key("network", values.network, "sealed|open",
        "With sealed, the tests reach only what they start themselves. [default: sealed]"),
    Key("allow_hosts", values.hosts, "HOST[:PORT]",
        "Let the tests really reach this host, even while the code is sabotaged.", "allow_host"),
    Key("keep_home", values.flag, None, "Give the tests your own HOME, read-only."),
    Key("allow_write", values.paths, "PATH",
        "Let the tests change this real path, even while the code is sabotaged.", "allow_write"),
    Key("no_copy", values.paths, "PATH",
        "Leave this part of the project out of the copy; tests can still read it.", "no_copy"),
)
# fmt: on

TARGETS = Key("targets", values.texts, "MODULE[:FUNCTION]", "What to sabotage.")
PYTEST_ARGS = Key("pytest_args", arguments, "PYTEST_ARGS", "What to pass to pytest.")
SUITE_KEYS = {key.name: key for key in (TARGETS, PYTEST_ARGS, *OPTIONS) if key.name != "shard"}
"""The keys of the `[gauntlet]` table."""


def suite_settings_of(choices: Choices) -> SuiteSettings:
    for name in ("allow_write", "no_copy"):
        for path in choices.values.get(name, ()):
            if not os.path.exists(path):
                raise choices.places[name].error(f"{path} does not exist")
    return SuiteSettings(**choices.values)
