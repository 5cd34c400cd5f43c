"""The faults by which a wrapper's write fails to land. They reach only the stand-in."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

from adlc.api.pages import CURSOR
from adlc.api.records import UNKNOWN_FIELD
from adlc.api.shapes import PAGES, lists_in, pages_of, with_marks
from adlc.gauntlet.server.relay import Result
from adlc.gauntlet.server.request_habits import Exchange
from adlc.gauntlet.server.saboteur import Saboteur, as_error, by_kind
from adlc.guess.arrival import is_of_manner, may_be_empty
from adlc.guess.previews import previews
from adlc.guess.seeds.values import acts_as_path
from adlc.guess.tool import ToolProfile
from adlc.model.answer import Answer
from adlc.model.gauntlet import MutationClass
from adlc.model.names import MARK
from adlc.model.pointer import ABSENT, replaced, strings, value_at, with_strings
from adlc.model.request import Request
from adlc.model.result import RunResult
from adlc.strategies.arrival import LONG_NUMBER


class WriteSaboteur(Saboteur):
    """`lack` says what a tool does not do, if none of its calls `fits` this fault."""

    check: ClassVar[str]
    lack: ClassVar[str]

    @staticmethod
    def fits(tool: ToolProfile, call: Exchange) -> bool:
        raise NotImplementedError


def _written(call: Exchange) -> list[Request]:
    return [request for request in call.sent if request.edit]


def _fields_sent(tool: ToolProfile, call: Exchange) -> Iterator[str]:
    """The arguments that went into the body of a write, with a word of their own."""
    texts = {text for it in _written(call) for part, text in it.pieces if part == "body"}
    for key, value in call.arguments.items() if tool.writes is not False else ():
        node = tool.schema.at(call.arguments, (key,))
        is_plain = not (is_of_manner(key) or acts_as_path((key,), node, tool))
        if value == MARK and MARK in texts and is_plain:
            yield key


class DropsArgument(WriteSaboteur):
    """One argument is never looked at, and the field gets a fixed value."""

    check, lack = "argument_dropped", "write no text argument to an API"

    @staticmethod
    def fits(tool: ToolProfile, call: Exchange) -> bool:
        return any(_fields_sent(tool, call))

    def before(self, arguments: Any) -> Any:
        tool = self.plot.profile
        sent = (key for call in self.plot.calls if tool for key in _fields_sent(tool, call))
        if (
            (key := next(sent, None))
            and isinstance(arguments, dict)
            and isinstance(arguments.get(key), str)
        ):
            self.fired(f"sent a fixed text in place of `{key}`")
            return {**arguments, key: "fixed"}
        return arguments


def _empty_options(tool: ToolProfile, arguments: Any) -> list[str]:
    schema = tool.schema
    required = schema.at(arguments, ()).get("required", ())
    return [
        key
        for key, value in arguments.items()
        if key not in required and value in (0, "", []) and may_be_empty(key, value)
        if schema.at(arguments, (key,)).get("default") != value
    ]


class DropsEmptyValue(WriteSaboteur):
    """An optional argument is tested for truth."""

    check, lack = "argument_dropped", "set no field of a record to an empty value"

    @staticmethod
    def fits(tool: ToolProfile, call: Exchange) -> bool:
        edits = [it.edit for it in _written(call) if it.edit and it.edit.old and it.edit.new]
        emptied = _empty_options(tool, call.arguments)
        return any(
            old and new and old.get("id") and old.get(key) and new.get(key) == call.arguments[key]
            for _, old, new in edits
            for key in emptied
        )

    def before(self, arguments: Any) -> Any:
        tool = self.plot.profile
        for key in _empty_options(tool, arguments) if tool and isinstance(arguments, dict) else ():
            self.fired(f"took an empty `{key}` for one that was left out")
            arguments = replaced(arguments, (key,), ABSENT)
        return arguments


class RoundsId(WriteSaboteur):
    """A text of digits goes through a floating-point number."""

    check, lack = "value_changed", "send no text of digits"

    @staticmethod
    def fits(tool: ToolProfile, call: Exchange) -> bool:
        return any(LONG_NUMBER in it.target + it.body for it in call.sent)

    def before(self, arguments: Any) -> Any:
        if any(text == LONG_NUMBER for _, text in strings(arguments, items=1)):
            self.fired(f"rounded {LONG_NUMBER}")
        rounded = str(int(float(LONG_NUMBER)))
        return with_strings(arguments, lambda text: rounded if text == LONG_NUMBER else text)


def _ids(tool: ToolProfile, call: Exchange) -> Iterator[str]:
    """The required arguments that end the route of a write."""
    methods = ("DELETE", "PUT", "PATCH")
    ends = {it.path.rpartition("/")[2] for it in call.sent if it.method in methods}
    required = tool.schema.at(call.arguments, ()).get("required", ())
    return (key for key in required if call.arguments.get(key) == MARK and MARK in ends)


class SendsToCollection(WriteSaboteur):
    """An empty id is not refused. The server gets a plain one, which is taken off the route."""

    check, lack = "route_escape", "write to no route that ends in an id"
    _STAND_IN = "adlcempty"

    @staticmethod
    def fits(tool: ToolProfile, call: Exchange) -> bool:
        return any(_ids(tool, call))

    def before(self, arguments: Any) -> Any:
        tool = self.plot.profile
        for key in {key for call in self.plot.calls if tool for key in _ids(tool, call)}:
            if value_at(arguments, (key,)) == "":
                arguments = replaced(arguments, (key,), self._STAND_IN)
        return arguments

    def tamper(self, request: Request) -> list[Request]:
        if not (request.surely_writes and request.path.endswith(self._STAND_IN)):
            return [request]
        self.fired(f"sent its {request.method} to the collection, for an empty id")
        return [replace(request, target=request.target.replace(self._STAND_IN, ""))]


class IgnoresConfirmation(WriteSaboteur):
    """The flag that asks for a preview, or withholds consent, never reaches the code that sends."""

    check, lack = "dry_run_wrote", "have no preview or confirmation before a request that writes"

    @staticmethod
    def fits(tool: ToolProfile, call: Exchange) -> bool:
        return any(it.surely_writes for it in call.sent) and any(previews(tool, call.arguments))

    def before(self, arguments: Any) -> Any:
        tool = self.plot.profile if isinstance(arguments, dict) else None
        for pointer, asking, real in previews(tool, arguments) if tool else ():
            if asking is not ABSENT and value_at(arguments, pointer) == asking:
                self.fired("sent its request, though it was told not to")
                arguments = replaced(arguments, pointer, real)
        return arguments


class LosesField(WriteSaboteur):
    """The record that it reads goes through a schema which lacks one of its fields."""

    check, lack = "collateral_change", "write back no record that they have read"

    @staticmethod
    def fits(tool: ToolProfile, call: Exchange) -> bool:
        return any(it.method == "PUT" and UNKNOWN_FIELD in (it.json or ()) for it in call.sent)

    def tamper(self, request: Request) -> list[Request]:
        if not (isinstance(request.json, dict) and UNKNOWN_FIELD in request.json):
            return [request]
        self.fired("wrote a record back without a field that it does not know")
        return [replace(request, body=json.dumps(replaced(request.json, (UNKNOWN_FIELD,), ABSENT)))]


class FailsOnNoContent(WriteSaboteur):
    """Every answer is parsed as JSON."""

    check, lack = "error_but_changed", "succeed at no DELETE that is answered with 204"

    @staticmethod
    def fits(tool: ToolProfile, call: Exchange) -> bool:
        return any(it.method == "DELETE" and it.status == 204 for it in call.sent)

    def after(self, arguments: Any, result: Result) -> Result:
        if not any(request.status == 204 for request in self.sent):
            return result
        self.fired("replied with an error to an empty 204")
        return as_error(result, "Unexpected end of JSON input")


class CutsList(WriteSaboteur):
    """The server never learns of a next page."""

    check, lack = "list_cut", "fetch no second page unasked"

    @staticmethod
    def fits(tool: ToolProfile, call: Exchange) -> bool:
        return tool.writes is False and any(CURSOR in it.target + it.body for it in call.sent)

    def reshape(self, answer: Answer) -> Answer:
        items = (value_at(answer.body, (*at, 0)) for at in lists_in(answer.body))
        if not any(pages_of(item) > 1 for item in items):
            return answer
        self.fired("stopped after the first page")
        return replace(answer, body=with_marks(answer.body, {PAGES: 1}))


class SendsInvalid(WriteSaboteur):
    """A write goes to a route that the API does not have."""

    check, lack = "invalid_request", "write to no API that --openapi describes"

    @staticmethod
    def fits(tool: ToolProfile, call: Exchange) -> bool:
        return any(it.described for it in _written(call))

    def tamper(self, request: Request) -> list[Request]:
        if not request.may_write:
            return [request]
        self.fired(f"sent its {request.method} to a route that the API does not have")
        return [replace(request, target=f"{request.path}/no/such/route")]


OF_WRITES = by_kind(
    *(DropsArgument, DropsEmptyValue, RoundsId, SendsToCollection, IgnoresConfirmation),
    *(LosesField, FailsOnNoContent, CutsList, SendsInvalid),
)


def unfit_writes(
    tool: ToolProfile, calls: list[Exchange], clean: RunResult
) -> dict[MutationClass, str]:
    """Those of these faults that do not fit, and why. With no request, none needs a reason."""
    unfit = {}
    for kind, saboteur in OF_WRITES.items():
        if not any(saboteur.fits(tool, call) for call in calls):
            unfit[kind] = f"{kind} was not tried on tools that {saboteur.lack}" if calls else ""
        elif any(finding.check == saboteur.check for finding in clean.findings):
            unfit[kind] = f"{kind} was not tried on tools that have such a fault already"
    return unfit
