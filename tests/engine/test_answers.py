"""The queue of answers, against functions that play a server's parsing."""

import json
from datetime import date
from itertools import islice
from types import SimpleNamespace
from typing import Literal
from uuid import UUID

import pytest
from pydantic import AnyUrl, BaseModel, ConfigDict, NaiveDatetime

from adlc.api.bodies import usual_body
from adlc.api.records import Records
from adlc.api.shapes import RECORD, lists_in
from adlc.config.settings import Settings
from adlc.engine.seeds.answers import KnownAnswers
from adlc.engine.seeds.seeder import Seeder
from adlc.guess.seeds.answers import AnswerGuesses, Trial
from adlc.guess.seeds.objections import briefly
from adlc.lab.lab import Lab
from adlc.lab.target import Target
from adlc.ledger.ledger import Outcome
from adlc.mcp.messages import Reply, Tool
from adlc.model.answer import Answer, body_given
from adlc.model.case import ArenaCase
from adlc.model.request import Request
from adlc.model.step import Call
from tests.engine.running import command

REQUEST = Request("GET", "api.test", "/v1/deals")


def search(parse, **given):
    """Gives the shape that `parse` accepts or else the last complaint, and the number of calls."""
    guesses, trials = AnswerGuesses(**given), []

    def tries():
        yield ()
        yield from islice(guesses, 40)

    for calls, answers in enumerate(tries(), 1):
        shape = body_given(answers, REQUEST) if answers else usual_body(REQUEST)
        try:
            parse(Records({}, {}).answer(REQUEST, Answer(body=shape))[0].body)
            return shape, calls
        except Exception as error:
            trial = Trial(answers, [REQUEST], f"{type(error).__name__}: {error}")
            trials += [trial] if guesses.refused(trial) else []
    return max(trials, key=lambda it: it.standing).complaint, calls


class Owner(BaseModel):
    id: UUID
    home: AnyUrl


class Deal(BaseModel):
    id: int
    stage: Literal["lead", "won"]
    close_date: date | None
    seen: NaiveDatetime
    size: int | list[int]
    owner: Owner
    gone: None


class Page(BaseModel):
    data: list[Deal]
    next_cursor: str
    next_page: int | None
    has_more: bool


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")
    title: str


def test_formats_choices_and_unions_are_learned_and_the_record_stays_one():
    shape, calls = search(Deal.model_validate)
    assert (shape[RECORD], shape["stage"], shape["close_date"]) == (True, "lead", "2024-01-15")
    assert calls < 10


def test_paging_fields_are_kept_and_tell_of_no_next_page():
    shape, _ = search(lambda body: Page.model_validate(body).data[0])
    assert (shape["next_cursor"], shape["next_page"], shape["has_more"]) == ("", None, False)
    assert ("data",) in lists_in(shape)


def test_fields_that_a_strict_validator_refuses_are_dropped():
    def parse(body):
        [Strict.model_validate(it) for it in body["data"] or [{}]]

    shape, _ = search(parse)
    assert shape["data"] == [{"title": "sample", RECORD: False}]


def test_a_complaint_that_stays_gets_the_next_kind_of_value():
    def parse(body):
        if type(body.get("rank")) is not int:
            raise ValueError("rank: Invalid input")

    assert search(parse)[0]["rank"] == 1


def test_an_error_may_count_from_a_part_of_the_answer():
    shape, _ = search(lambda body: Owner.model_validate(body["owner"]))
    assert Owner.model_validate(shape["owner"])


def test_what_another_tool_has_accepted_is_tried_first():
    known = Answer("GET", "/v1/deals", body=search(Deal.model_validate)[0])
    assert search(Deal.model_validate, known=[known]) == (known.body, 2)


def test_a_setup_call_that_failed_gets_what_is_known_of_its_route():
    known = KnownAnswers()
    known.answers += [Answer("GET", route, body=[]) for route in ("/v1/deals", "/v1/others")]
    outcomes = [Outcome(Reply(it), requests=(REQUEST,)) for it in ("error", "ok", "error")]
    seen = SimpleNamespace(case=ArenaCase((Call("list_deals", {}),) * 3), outcomes=outcomes)
    assert [it.answers for it in known.for_setup(seen).steps] == [(known.answers[0],), (), ()]


def test_an_output_schema_gives_what_no_error_tells():
    def parse(body):
        if not any(row.get("weight", 0) > 5 for row in body.get("rows", ())):
            raise ValueError("no")

    row = {"properties": {"id": {"type": "string"}, "weight": {"type": "integer", "minimum": 9}}}
    rows = {"type": "array", "items": {"type": "object", **row}}
    tool = Tool("list_deals", output_schema={"type": "object", "properties": {"rows": rows}})
    shape, calls = search(parse, tool=tool)
    assert (lists_in(shape), calls) == ([("rows",)], 2)


def test_of_the_choices_offered_one_that_a_complaint_named_goes_first():
    def parse(body):
        columns = [it for table in body["data"] for it in table.get("columns", [None])]
        if None in columns:
            raise ValueError("data.0.columns: Expected array")
        choices = [f"kind{n}" for n in range(20)] + ["longText"]
        if columns and columns[0]["type"] not in choices:
            issue = {"path": ["data", 0, "columns", 0, "type"], "options": choices}
            raise ValueError(json.dumps([issue]))
        if not columns or columns[0]["type"] != "longText":
            raise ValueError("there is no text to search")

    assert search(parse)[0]["data"][0]["columns"][0]["type"] == "longText"


def test_a_tool_that_looks_for_a_column_is_offered_the_common_types():
    def parse(body):
        table = body["data"][0]
        if "columns" not in table:
            raise ValueError("data.0.columns: Expected array")
        if not any(it["type"] == "date" for it in table["columns"]):
            raise ValueError("no column to sort by")

    assert search(parse)[0]["data"][0]["columns"][0]["type"] == "date"


def test_the_last_complaint_is_the_one_that_still_stands():
    def parse(body):
        Owner.model_validate(body)
        raise ValueError("close_date: Expected date, received string")

    assert briefly(search(parse)[0]) == "close_date: expected date"


@pytest.mark.slow
def test_every_tool_of_a_wrapper_with_models_succeeds():
    words = tuple(word for word in command("contacts") if word != "-S")
    with Lab(Target.of(Settings(command=words, env={"CRM_TOKEN": "{secret}"}))) as lab:
        tools = lab.tools.first
        seeds = [*Seeder(lab, [*tools.values()], lambda _: None).find(tools)]
    assert [it.has_succeeded for it in seeds] == [True] * 14
