"""The seeds of a run: the user's where there are any that work, and otherwise adlc's own."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from adlc.engine.nature import Nature
from adlc.engine.seeds.search import UNCHANGED
from adlc.engine.seeds.seed import Seed
from adlc.engine.seeds.seeder import Seeder
from adlc.engine.server import Launcher
from adlc.engine.specs import trial_of
from adlc.model.event import Working
from adlc.model.pointer import strings
from adlc.strategies.routes import is_named_like_path

_FILE_VERBS = frozenset(
    "write save create make mkdir touch put append edit delete remove move copy rename".split()
)
_FILE_NOUNS = {"file", "directory", "dir", "folder", "text", "content", "path"}


def gather(
    seeder: Seeder, launcher: Launcher, tools: Sequence[str]
) -> Generator[Working, None, dict[str, list[Seed]]]:
    written = [trial_of(spec) for spec in launcher.settings.seeds if spec.tool in tools]
    adopted = [seeder.adopt(trial) for trial in written]
    served = {seed.nature.name for seed in adopted if not seed.failure}
    found = yield from seeder.find([name for name in tools if name not in served])
    seeds: dict[str, list[Seed]] = {name: [] for name in tools}
    for seed in adopted:
        # A spec that expects nothing to happen may be meant to be refused.
        wants_setup = "owes" in seed.trial.claims or "expectation" not in seed.trial.claims
        seeds[seed.nature.name].append(
            seeder.adopt(seed.trial) if seed.failure and wants_setup else seed
        )
    for name, seed in found.items():
        if all(own.failure for own in seeds[name]):
            seeds[name].append(_owing(seed, launcher))
    return seeds


def _owing(seed: Seed, launcher: Launcher) -> Seed:
    """An idle success is a fault only where the call plainly asks for a change to a file."""
    if seed.failure != UNCHANGED or not _asks_for_file(seed.nature, seed, launcher):
        return seed
    claims = {"owes": "the call asks for a change to a file, and none was seen"}
    return replace(seed, trial=replace(seed.trial, claims=claims))


def _asks_for_file(nature: Nature, seed: Seed, launcher: Launcher) -> bool:
    paths = [v for p, v in strings(seed.trial.call.arguments) if is_named_like_path(p)]
    if nature.verb in ("write", "save") and launcher.was_given_workspace:
        return True
    is_about_files = nature.nouns <= _FILE_NOUNS or any("created" in path for path in paths)
    return bool(paths) and nature.verb in _FILE_VERBS and is_about_files
