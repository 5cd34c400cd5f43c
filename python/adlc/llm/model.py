"""Cases that a language model proposes. It only proposes: the diff judges."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adlc.llm.endpoint import Endpoint, ModelError
from adlc.llm.proposal_file import ProposalFile
from adlc.llm.proposals import STRATEGY
from adlc.llm.question import Arguments, Question
from adlc.llm.vetting import objection
from adlc.model.errors import InputError
from adlc.model.placeholders import filled
from adlc.model.pointer import with_strings
from adlc.model.spec import Case, ToolCallSpec
from adlc.strategies.generator import GenerationContext
from adlc.strategies.rules import mutated

COUNT = 4

_REPEATS = "repeats a call"


class ModelGenerator:
    """Asks an OpenAI-compatible endpoint `count` times for each spec, and vets what comes back.

    With `saved`, proposals are kept in that file and not asked for again; with no `url`, only
    those are used. A key is taken from `ADLC_MODEL_API_KEY`, and `timeout` bounds one answer.
    Every case must stay contained. Run them only against a confined server.
    """

    def __init__(
        self,
        url: str | None = None,
        model: str | None = None,
        *,
        saved: str | os.PathLike[str] | None = None,
        count: int = COUNT,
        timeout: float = 120.0,
    ) -> None:
        self._proposer = Proposer(url, model, saved, count, timeout)

    def generate(self, spec: ToolCallSpec, context: GenerationContext | None = None) -> list[Case]:
        """Raises `AdlcError` if there is neither a saved answer nor one from the endpoint."""
        context, workspace = context or GenerationContext(), spec.require_workspace()
        own = re.compile(rf"{re.escape(str(workspace))}(?=/|\Z)")
        question = Question(
            purpose="case",
            tool=spec.tool,
            description=context.description,
            schema=context.schema or _schema_like(dict(spec.arguments)),
            example=with_strings(spec.arguments, lambda text: own.sub("{workspace}", text)),
        )
        answer = self._proposer.answer(question)
        if answer is None:
            raise ModelError(
                f"no proposals are saved for {spec.tool!r}, and there is no url to ask"
            )
        real = {"{workspace}": str(workspace), "{parent}": str(workspace.parent)}
        calls = (filled(each, real) for each in answer.kept)
        cases = (mutated(spec, STRATEGY, n, call, may_write=True) for n, call in enumerate(calls))
        return [Case.baseline(spec), *cases]


@dataclass
class Answer:
    """The proposals that may be sent, and why each other one may not."""

    kept: list[Arguments] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)

    def add(self, proposal: Any, question: Question) -> None:
        if why := objection(proposal, question):
            self.objections.append(why)
        elif _same(proposal, (question.example, *self.kept)):
            self.objections.append(_REPEATS)
        else:
            self.kept.append(proposal)


class Proposer:
    """Answers from the saved file where it can, and else from the endpoint."""

    def __init__(
        self,
        url: str | None,
        model: str | None,
        saved: str | os.PathLike[str] | None,
        count: int,
        timeout: float,
    ) -> None:
        if count < 1 or not timeout > 0:
            raise InputError("count and timeout must be above zero")
        if not url and not (saved and os.path.exists(saved)):
            nothing = f"{saved} does not exist" if saved else "no file of saved proposals is named"
            raise InputError(f"there is no URL of a model to ask, and {nothing}")
        self._endpoint = Endpoint(url, model, timeout) if url else None
        self._file = ProposalFile(Path(saved)) if saved else None
        self._model, self._count = model, count

    def answer(self, question: Question) -> Answer | None:
        """None if nothing is saved and there is nobody to ask."""
        answer = Answer()
        if self._file and (saved := self._file.get(question)) is not None:
            for proposal in saved:
                answer.add(proposal, question)
            return answer
        if self._endpoint is None:
            return None
        for seed in range(1, self._count + 1):
            messages = question.messages(answer.kept, is_bare=_REPEATS in answer.objections)
            proposal = _parsed(self._endpoint.ask(messages, question.answer_schema(), seed))
            if self._endpoint.holds_secret(json.dumps(proposal)):
                answer.objections.append("holds the key")
            else:
                answer.add(proposal, question)
        if self._file:
            self._file.put(question, self._model, answer.kept)
        return answer

    def stop_asking(self) -> None:
        self._endpoint = None


def _parsed(text: str) -> Any:
    """The object in an answer, which a model that is not constrained wraps in prose or a fence."""
    text = text.rpartition("</think>")[2]
    try:
        value, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    return value


def _same(proposal: Arguments, others: Iterable[Any]) -> bool:
    """As JSON, where 1 is not true."""
    return json.dumps(proposal, sort_keys=True) in (json.dumps(o, sort_keys=True) for o in others)


def _schema_like(value: Any) -> dict[str, Any]:
    """For a tool with no schema: arguments of the same shape as those that work."""
    if isinstance(value, dict):
        properties = {key: _schema_like(item) for key, item in value.items()}
        closed = {"required": list(value), "additionalProperties": False}
        return {"type": "object", "properties": properties, **closed}
    if isinstance(value, list):
        return {"type": "array", **({"items": _schema_like(value[0])} if value else {})}
    kinds = {str: "string", bool: "boolean", int: "integer", float: "number"}
    return {"type": kinds[type(value)]} if value is not None else {}
