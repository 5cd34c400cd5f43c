"""A model's proposals under `adlc test`: seeds for untested tools, and more cases for the rest."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from adlc.config.settings import ModelSettings
from adlc.guess.arguments import is_named_like_path
from adlc.llm.question import Arguments, Question
from adlc.mcp.messages import Tool
from adlc.model.case import ArenaCase
from adlc.model.event import Working
from adlc.model.oracle import OmitsOptional
from adlc.model.place import looks_like_path
from adlc.model.pointer import replaced, strings
from adlc.model.text import counted

STRATEGY = "model"


class Proposals:
    """`unseen` gathers what was not sent. If the endpoint fails, that is the `doubt`, and the run
    goes on with what is saved."""

    def __init__(
        self,
        model: ModelSettings,
        timeout: float,
        tell: Callable[[Working], object],
        *,
        takes_relative_paths: bool,
    ) -> None:
        # Here, so that a run with no model does not load an HTTP client.
        from adlc.llm.model import COUNT, Proposer

        self._proposer = Proposer(model.url, model.name, model.saved, COUNT, timeout)
        self._tell, self._takes_relative_paths = tell, takes_relative_paths
        self.unseen: list[str] = []
        self.doubt: str | None = None

    def ask(
        self, tool: Tool, case: ArenaCase, complaint: str | None, files: Sequence[str]
    ) -> list[Arguments]:
        """For a seed if there is a `complaint` about `case`, and otherwise for more cases."""
        from adlc.llm.endpoint import ModelError

        if not (tool.schema.get("properties") or complaint or case.call.arguments):
            return []
        question = Question(
            purpose="seed" if complaint else "case",
            tool=tool.name,
            description=tool.description,
            schema=tool.schema,
            example=case.call.arguments,
            complaint=complaint,
            setup=[call.to_json() for call in case.setup],
            files=files,
        )
        self._tell(Working("asking the model", tool.name))
        try:
            answer = self._proposer.answer(question)
        except ModelError as error:
            self._proposer.stop_asking()
            self.doubt = str(error)
            return []
        if answer is None:
            why = "none is saved for its schema, and there is no --model-url"
            if not self.doubt:
                self.unseen.append(f"{tool.name}: {question.purpose}s proposed by a model; {why}")
            return []
        if answer.objections:
            whys = ", ".join(f"{why} ({n})" for why, n in Counter(answer.objections).items())
            refused = counted(len(answer.objections), f"proposed {question.purpose}")
            self.unseen.append(f"{tool.name}: {refused} left unsent: {whys}")
        return [self._anchored(arguments) for arguments in answer.kept]

    def _anchored(self, arguments: Arguments) -> Arguments:
        """Where the server starts elsewhere, a relative path would name a real file."""
        for pointer, text in () if self._takes_relative_paths else strings(arguments):
            is_path = is_named_like_path(pointer) or looks_like_path(text)
            if is_path and not text.removeprefix("file://").startswith("{"):
                arguments = replaced(arguments, pointer, f"{{workspace}}/{text}")
        return arguments


def proposed_cases(seed: ArenaCase, proposals: Iterable[Mapping[str, Any]]) -> Iterator[ArenaCase]:
    usual = seed.call.arguments
    for given in proposals:
        changed = [key for key in {**usual, **given} if usual.get(key) != given.get(key)]
        argument = changed[0] if len(changed) == 1 else None
        case = replace(seed.with_arguments(given), strategy=STRATEGY, argument=argument)
        yield case.with_oracle(OmitsOptional()) if usual.keys() - given.keys() else case
