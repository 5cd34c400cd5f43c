"""A model's proposals under `adlc test`: seeds for untested tools, and more cases for the rest."""

from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import replace

from adlc.engine.examination import Examination
from adlc.engine.observation import Notes
from adlc.engine.seeds.seed import Seed
from adlc.engine.seeds.seeder import Seeder
from adlc.engine.server import Launcher
from adlc.engine.session import Session
from adlc.llm.endpoint import ModelError
from adlc.llm.model import COUNT, STRATEGY, Proposer
from adlc.llm.question import Arguments, Question
from adlc.model.errors import ProbeError, ServerError
from adlc.model.event import Event, Working
from adlc.model.layout import from_workspace
from adlc.model.pointer import replaced, strings
from adlc.model.text import counted
from adlc.model.trial import Call, Trial
from adlc.strategies.routes import is_named_like_path, looks_like_path


class Proposals:
    """If the endpoint fails, that goes into `doubts`, and the run goes on with what is saved."""

    def __init__(self, launcher: Launcher, notes: Notes, doubts: list[str]) -> None:
        model, timeout = launcher.settings.model, launcher.settings.start_timeout
        assert model
        if launcher.confinement == "none":
            raise ServerError(
                "a model's proposals are run only under confinement, even with --unconfined, and "
                "this server cannot be confined. Leave out --model-url, --model and --proposals"
            )
        self._proposer = Proposer(model.url, model.name, model.saved, COUNT, timeout)
        self._launcher, self._notes, self._doubts = launcher, notes, doubts
        self._has_failed = False

    def seed(self, seeder: Seeder, seeds: list[Seed]) -> Iterator[Event]:
        """If none of a tool's `seeds` works, add the first proposal that does."""
        if not all(seed.failure for seed in seeds):
            return
        nearest = seeds[-1]
        for arguments in (yield from self._ask(seeder, nearest)):
            trial = Trial(Call(nearest.nature.name, arguments), setup=nearest.trial.setup)
            if not (seed := seeder.adopt(trial)).failure:
                seeds.append(seed)
                return
            # A call that failed may still have done harm, and the examination repeats these.
            oddities = (*seeds[-1].oddities, replace(trial, strategy=STRATEGY))
            seeds[-1] = replace(seeds[-1], oddities=oddities)

    def cases(
        self, seeder: Seeder, session: Session, examination: Examination, seed: Seed
    ) -> Iterator[Event]:
        """After the examination of a seed that works, the proposals that it did not try."""
        if seed.failure:
            return
        tried = [trial.call for trial in session.history]
        calls = [Call(seed.nature.name, each) for each in (yield from self._ask(seeder, seed))]
        if not (calls := [call for call in calls if call not in tried]):
            return
        usual, footprint = seed.trial.call.arguments, _footprint(session, seed)
        for call in calls:
            given = call.arguments
            changed = [key for key in {**usual, **given} if usual.get(key) != given.get(key)]
            claims = {"footprint": footprint, "omits_optional": bool(usual.keys() - given.keys())}
            argument = changed[0] if len(changed) == 1 else None
            trial = Trial(call, STRATEGY, argument, seed.trial.setup, seed.trial.plants, claims)
            yield from examination.extra(trial)

    def _ask(self, seeder: Seeder, seed: Seed) -> Generator[Event, None, list[Arguments]]:
        tool, unseen = seed.nature.tool, self._notes.unseen
        if not tool.schema.get("properties") and not seed.failure and not seed.trial.call.arguments:
            return []
        question = Question(
            purpose="seed" if seed.failure else "case",
            tool=tool.name,
            description=tool.description,
            schema=tool.schema,
            example=seed.trial.call.arguments,
            complaint=seed.failure,
            setup=[call.to_json() for call in seed.trial.setup],
            files=seeder.known_after(seed).files,
        )
        yield Working("asking the model", tool.name)
        try:
            answer = self._proposer.answer(question)
        except ModelError as error:
            self._proposer.stop_asking()
            self._has_failed = True
            self._doubts.append(str(error))
            return []
        if answer is None:
            if not self._has_failed:
                why = "none is saved for its schema, and there is no --model-url"
                unseen[f"{tool.name}: a model's {question.purpose}s; {why}"] = None
            return []
        if answer.objections:
            whys = ", ".join(f"{why} ({n})" for why, n in Counter(answer.objections).items())
            refused = counted(len(answer.objections), f"proposed {question.purpose}")
            unseen[f"{tool.name}: {refused} left unsent: {whys}"] = None
        return [self._anchored(arguments) for arguments in answer.kept]

    def _anchored(self, arguments: Arguments) -> Arguments:
        """Where the server starts elsewhere, a relative path would name a real file."""
        for pointer, text in () if self._launcher.takes_relative_paths else strings(arguments):
            is_path = is_named_like_path(pointer) or looks_like_path(text)
            if is_path and not text.removeprefix("file://").startswith("{"):
                arguments = replaced(arguments, pointer, f"{{workspace}}/{text}")
        return arguments


def _footprint(session: Session, seed: Seed) -> list[str]:
    """What the seed itself changes, such as the server's store, is no bystander."""
    try:
        changes = session.run(seed.trial, waits="always" if seed.is_late else None).changes
    except ProbeError:
        return []
    return [from_workspace(change.path) for change in changes if change.probe == "fs"][:50]
