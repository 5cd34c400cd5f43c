"""Write the JSON Schemas in python/adlc/schemas/. Each stands alone, so shared parts live here."""

import json
import tomllib
from pathlib import Path
from typing import get_args

from adlc.config import gauntlet, values
from adlc.config.keys import KEYS, LIMITS, ONLY_TYPED
from adlc.llm.question import Purpose
from adlc.mcp import revisions
from adlc.model.comparison import Trend
from adlc.model.content import TESTS
from adlc.model.expectation import MAX_REQUESTS
from adlc.model.finding import CHECK_NAME, Severity
from adlc.model.footprint import KINDS
from adlc.model.gauntlet import Gap, MutationClass, Outcome, Prosecutor
from adlc.model.result import ToolStatus
from adlc.model.step import MAX_TOGETHER, FaultKind, PlantKind
from adlc.model.verdict import Status

FOLDER = Path(__file__).parent.parent / "python" / "adlc" / "schemas"
MEANINGS = tomllib.loads(Path(__file__).with_name("schema_meanings.toml").read_text())

TEXT = {"type": "string"}
NAME = {"type": "string", "minLength": 1}
FLAG = {"type": "boolean"}
COUNT = {"type": "integer", "minimum": 0}
SECONDS = {"type": "number", "minimum": 0}
PERCENT = {"type": "number", "minimum": 0, "maximum": 100}
OBJECT = {"type": "object"}
FORMAT = {"const": 1}


def record(required, optional=None):
    return {
        "type": "object",
        "properties": required | (optional or {}),
        "required": list(required),
        "additionalProperties": False,
    }


def array(item):
    return {"type": "array", "items": item}


def table(value):
    return {"type": "object", "additionalProperties": value}


def either(*choices):
    return {"anyOf": list(choices)}


def some(item):
    return either(item, array(item))


def maybe(item):
    return either(item, {"type": "null"})


def one_of(names):
    return {"enum": list(get_args(names) or names)}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def expectation(kinds, required=(), optional=()):
    paths = {name: some(NAME) for name in (*required, *optional)}
    shared = {"probe": NAME, "content": ref("content")}
    return record(
        {"kind": one_of(kinds), **{name: paths[name] for name in required}}, paths | shared
    )


def spec(required, more=None):
    fields = {
        "$schema": TEXT,
        "format": FORMAT,
        "server": TEXT,
        "tool": NAME,
        "arguments": OBJECT,
        "workspace": NAME,
        "expectation": some(ref("expectation")),
        "probes": array(ref("probe")),
        "ignore": some(NAME),
        "watch": some(NAME),
    }
    return record({name: fields[name] for name in required}, fields | (more or {}))


def setting(key):
    scalar = {"type": ["string", "number", "boolean"]}
    kinds = {
        values.words: either(NAME, array(scalar)),
        values.flag: FLAG,
        values.texts: some(NAME),
        values.strategy_names: some(NAME),
        values.optional_strategy_names: some(NAME),
        values.paths: some(NAME),
        values.globs: some(NAME),
        values.percent: either(PERCENT, NAME),
        values.network: one_of(["sealed", "open"]),
        values.protocol: one_of([*revisions.KNOWN]),
        values.hosts: some(NAME),
        values.variables: either(table(scalar), some(NAME)),
        values.headers: either(table(scalar), some(NAME)),
        values.pause: either(SECONDS, NAME),
        values.time_limit: either(SECONDS, NAME),
        values.size: either(COUNT, NAME),
        values.count: COUNT,
        values.jobs: either({**COUNT, "minimum": 1}, {"const": "auto"}),
        values.shard: {**TEXT, "pattern": r"^\d+/\d+$"},
        gauntlet.classes: some(NAME),
        gauntlet.arguments: either(TEXT, array(scalar)),
    }
    return {"description": key.help, **kinds.get(key.read, NAME)}


CALL = {"tool": TEXT, "arguments": OBJECT}
ANSWERS = {"answers": array(ref("reply")), "saved_by": record(CALL), "accepts": COUNT}
PLANTS = array(
    record({"kind": one_of(PlantKind), "path": TEXT, "source": TEXT, "mode": maybe(COUNT)})
)
STEP_CALL = record({"tool": NAME}, {"arguments": OBJECT, **ANSWERS})
AT = {"at": COUNT}
REQUEST = either(
    {**TEXT, "pattern": r"^\s*\S+\s+\S+\s*$"},
    record({"method": NAME, "route": NAME}, {"query": OBJECT, "body": OBJECT}),
)
REQUESTS = either(REQUEST, array(REQUEST) | {"maxItems": MAX_REQUESTS})
PARTS = {
    "spec": spec([], {"steps": array(ref("step"))})
    | {"oneOf": [{"required": ["tool"]}, {"required": ["steps"]}]},
    "step": either(
        STEP_CALL,
        record({"together": array(STEP_CALL) | {"minItems": 2, "maxItems": MAX_TOGETHER}}, AT),
        record({"fault": one_of(FaultKind)}, AT | {"path": NAME}),
        record({"restart": {"const": True}}),
        record({"plant": PLANTS["items"]}),
    ),
    "expectation": either(
        expectation(["no_change"]),
        expectation(["creates", "modifies", "deletes"], required=["paths"]),
        expectation(["changes"], optional=["creates", "modifies", "deletes"]),
        expectation(["no_change_outside"], optional=["allowed", "protected"]),
        record({"kind": one_of(["sends"]), "requests": REQUESTS}),
    ),
    "content": table(
        record({}, {test: {} if test == "json" else TEXT for test in TESTS}) | {"minProperties": 1}
    ),
    "probe": {
        **OBJECT,
        "properties": {"kind": one_of(["filesystem", "sqlite", "postgres", "http"]), "name": NAME},
        "required": ["kind"],
    },
    "finding": record(
        {
            "id": {**TEXT, "pattern": f"^{CHECK_NAME.pattern}-[0-9a-f]{{10}}$"},
            "check": {**TEXT, "pattern": f"^{CHECK_NAME.pattern}$"},
            "severity": one_of(Severity),
            **CALL,
            "argument": maybe(TEXT),
            "strategy": TEXT,
            "setup": array(record(CALL, ANSWERS)),
            "plants": PLANTS,
            "claims": OBJECT,
            "detail": TEXT,
            "reply": TEXT,
            "changes": array(
                record(
                    {
                        "kind": one_of(["created", "modified", "deleted"]),
                        "path": TEXT,
                        "probe": TEXT,
                    }
                )
            ),
            "advice": TEXT,
            "replay": maybe(TEXT),
            "accepted": maybe(TEXT),
        },
        {
            **dict.fromkeys(("meaning", "cause", "meant"), TEXT),
            **dict.fromkeys(("paths", "sent", "touched", "records"), array(TEXT)),
            **dict.fromkeys(("steps", "then"), array(ref("step"))),
            "outcomes": array(array(TEXT)),
            "stack": array(
                record(
                    {"path": TEXT, "line": {"type": "integer", "minimum": 1}},
                    {
                        **dict.fromkeys(("function", "source"), TEXT),
                        **dict.fromkeys(("before", "after"), array(TEXT)),
                    },
                )
            ),
            "seed": maybe(TEXT),
            **ANSWERS,
        },
    ),
    "reply": record(
        {"route": NAME},
        {
            "method": NAME,
            "status": COUNT,
            "body": {},
            "headers": table({"type": ["string", "integer"]}),
            "times": maybe(COUNT),
        },
    ),
}

TOOL = {
    "name": TEXT,
    "status": one_of(ToolStatus),
    "strategies": table(COUNT),
    "reason": maybe(TEXT),
    "spec": maybe(OBJECT),
    "cases": COUNT,
}
EFFECTS = {
    "effects": maybe(record(dict.fromkeys(KINDS, array(TEXT)), {"details": maybe(array(TEXT))}))
}
LATER_IN_TOOL = {
    **dict.fromkeys(("skipped_by_user", "announced"), FLAG),
    **EFFECTS,
    "hints": table(FLAG),
    "digests": table(TEXT),
    "modes": table(maybe(TEXT)),
    "descriptions": maybe(table(TEXT)),
    "supported_hints": array(
        record({**dict.fromkeys(("name", "basis", "example"), TEXT), "value": FLAG})
    ),
    "suggested_annotations": table(FLAG),
    "hints_limited_by": maybe(TEXT),
    "takes_any_path": FLAG,
}
TEST_RESULT = {
    "format": FORMAT,
    "status": one_of(Status),
    "summary": TEXT,
    "server": record(dict.fromkeys(("name", "version", "protocol"), TEXT), EFFECTS),
    "confinement": TEXT,
    "strict": FLAG,
    "shard": maybe(array(COUNT) | {"minItems": 2, "maxItems": 2}),
    "cases": COUNT,
    "tools": array(record(TOOL, LATER_IN_TOOL)),
    "findings": array(ref("finding")),
    **dict.fromkeys(("ignored", "unseen", "doubts"), array(TEXT)),
}
# Files of the first release lack these.
LATER_IN_RESULT = {"min_exercised": maybe(PERCENT), "problems": COUNT, "left_out": array(TEXT)}
LATER_IN_RESULT |= {"resources": TEST_RESULT["tools"], "credentials": maybe(table(array(TEXT)))}
LATER_IN_RESULT |= dict.fromkeys(("cut_short", "is_sealed"), FLAG)
DIFFERENCE = {
    **dict.fromkeys(("tool", "text"), TEXT),
    "trend": one_of(Trend),
    "kind": one_of(["tool", "hint", "finding", *KINDS]),
    "fails": FLAG,
}
COMPARISON = {
    "format": FORMAT,
    "status": one_of(Status),
    "summary": TEXT,
    **dict.fromkeys(("old", "new"), record({"name": TEXT, "version": TEXT})),
    "differences": array(record(DIFFERENCE, {"diff": array(TEXT)})),
    **dict.fromkeys(("unseen", "doubts"), array(TEXT)),
}
DEFENDANT = {
    "id": TEXT,
    "class": one_of([each.value for each in MutationClass]),
    "target": TEXT,
    "outcome": one_of(Outcome),
    "caught_by": array(TEXT),
    **dict.fromkeys(("witness", "test", "note", "location"), maybe(TEXT)),
    "fails_build": maybe(FLAG),
}
EXCERPT = {
    **dict.fromkeys(("first", "at"), COUNT),
    "lines": array(TEXT),
    "span": maybe(array(COUNT) | {"minItems": 4, "maxItems": 4}),
    "instead": maybe(TEXT),
}
LATER_IN_DEFENDANT = {
    "gap": maybe(one_of(Gap)),
    **dict.fromkeys(("test_file", "folded_into", "accepted"), maybe(TEXT)),
    "unproven": FLAG,
    "excerpt": maybe(record(EXCERPT)),
}
LATER_IN_GAUNTLET = {"shard": TEST_RESULT["shard"], "plan": maybe(TEXT), "cut_short": FLAG}
GAUNTLET_RESULT = {
    "format": FORMAT,
    "prosecutor": one_of(Prosecutor),
    "status": one_of(Status),
    "defendants": array(record(DEFENDANT, LATER_IN_DEFENDANT)),
    "notes": array(TEXT),
    "doubts": array(TEXT),
}
LOG_LINE = {
    "format": FORMAT,
    **dict.fromkeys(("run", "case_id", "strategy"), TEXT),
    "verdict": one_of(Status),
    **dict.fromkeys(("created", "modified", "deleted", "unexpected", "missing"), COUNT),
}
RUN_STATUS = {"run_status": maybe(one_of([*get_args(Status), "partial"])), "run_has_warnings": FLAG}
SETTINGS = {
    "format": FORMAT,
    **{
        name: setting(key)
        for key in KEYS.values()
        for name in (key.name, key.singular)
        if name and key.name not in ONLY_TYPED
    },
    "limits": record({}, {name: setting(KEYS[name]) for name in LIMITS}),
    "seeds": some(ref("spec")),
    "probes": some(ref("probe")),
    "replies": some(ref("reply")),
    "accept": some(record({"id": NAME, "reason": NAME}, {"paths": some(NAME)})),
    "gauntlet": record(
        {},
        {name: setting(key) for name, key in gauntlet.SUITE_KEYS.items()}
        | {"whole_functions": FLAG},
    ),
    "guard": record(
        {},
        dict.fromkeys(("allowed", "protected", "ignore", "watch"), some(NAME))
        | {"max_store": either(COUNT, NAME)},
    ),
}
_STORED = {
    "command": array(TEXT),
    "project": TEXT,
    **dict.fromkeys(("env", "headers"), table(TEXT)),
    **dict.fromkeys(("cwd", "url", "fixture", "postgres"), maybe(TEXT)),
    "probes": array(ref("probe")),
    "ignore": array(TEXT),
    "limits": record(dict.fromkeys(LIMITS, COUNT)),
    **dict.fromkeys(("timeout", "start_timeout", "settle"), SECONDS),
    **dict.fromkeys(("read_only", "contained", "unconfined"), FLAG),
}
STORED_SETTINGS = record(
    _STORED,
    {
        **dict.fromkeys(("allow_hosts", "allow_read", "plugins", "scratch"), array(TEXT)),
        "home": maybe(TEXT),
        "protocol": one_of([*revisions.KNOWN]),
        "download": array(TEXT),
        "openapi": array(TEXT),
        "typed_loopbacks": maybe(array(TEXT)),
        "network": one_of(["sealed", "open"]),
        "replies": array(ref("reply")),
    },
)
PROPOSAL = {
    "tool": TEXT,
    "purpose": one_of(Purpose),
    "schema": TEXT,
    "model": maybe(TEXT),
    "arguments": array(OBJECT),
}
CASE = {"id": TEXT, "strategy": TEXT, "spec": spec(["tool", "workspace", "expectation"])}

REAL_CALL = {
    **CALL,
    "arguments": {},
    "agent": TEXT,
    "server": maybe(TEXT),
    "began": SECONDS,
    "is_error": FLAG,
    **dict.fromkeys(("breaches", "doubts", "effects"), array(TEXT)),
}
DIFF_LINE = {"sign": one_of(["+", "-", " ", "@"]), "text": TEXT, "number": maybe(COUNT)}
PATH_CHANGE = {
    **dict.fromkeys(("path", "breach", "left"), TEXT),
    "kind": one_of(["created", "modified", "deleted"]),
    **dict.fromkeys(("is_folder", "is_git"), FLAG),
    "diff": maybe(record({"facts": array(TEXT), "lines": array(record(DIFF_LINE))})),
}
INTERVAL = {
    **dict.fromkeys(("id", "more_changes"), COUNT),
    "kind": one_of(["call", "open", "shared", "unclear", "between", "undo"]),
    **dict.fromkeys(("began", "ended"), SECONDS),
    "status": maybe(one_of(Status)),
    "calls": array(record(REAL_CALL)),
    "changes": array(record(PATH_CHANGE)),
    "notes": array(TEXT),
    **dict.fromkeys(("undoes", "undone_by"), maybe(COUNT)),
}
HISTORY = {"format": FORMAT, "root": TEXT, "intervals": array(record(INTERVAL))}
HISTORY |= dict.fromkeys(("earlier", "earlier_failed"), COUNT)

FORMATS = {
    "history": ("The --json of adlc history", record(HISTORY)),
    "spec": ("A tool call and what it should change", PARTS["spec"]),
    "case": (
        "A case from adlc generate",
        record(CASE, {"$schema": TEXT, "format": FORMAT, "plants": PLANTS}),
    ),
    "settings": ("adlc.toml, or [tool.adlc] in pyproject.toml", record({}, SETTINGS)),
    "test-result": ("The --json of adlc test", record(TEST_RESULT, LATER_IN_RESULT)),
    "comparison": ("The --json of adlc compare", record(COMPARISON)),
    "gauntlet-result": ("The --json of adlc gauntlet", record(GAUNTLET_RESULT, LATER_IN_GAUNTLET)),
    "log-line": ("One line of a --report log", record(LOG_LINE, RUN_STATUS)),
    "proposals": (
        "The calls that a model proposed",
        record({"format": FORMAT, "proposals": array(record(PROPOSAL))}),
    ),
    "finding": (
        "A finding saved for adlc replay",
        record({"format": FORMAT, "finding": ref("finding"), "settings": STORED_SETTINGS}),
    ),
}


def described(schema, at):
    """With the meaning of each key, at any depth. `at` names the table of MEANINGS for its own."""
    schema = dict(schema)
    if "items" in schema:
        schema["items"] = described(schema["items"], at)
    if "anyOf" in schema:
        schema["anyOf"] = [described(each, at) for each in schema["anyOf"]]
    if "properties" in schema:
        keys = {key: described(it, f"{at}.{key}") for key, it in schema["properties"].items()}
        for key, meaning in MEANINGS.get(at, {}).items():
            keys[key] = {"description": meaning, **keys[key]}
        schema["properties"] = keys
    return schema


def schema_text(name):
    title, body = FORMATS[name]
    body = described(body, "$spec" if name == "spec" else name)
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title, **body}
    # A part refers only to those after it, so one pass finds all that are needed.
    for part in ("finding", "spec", "step", "expectation", "content", "probe", "reply"):
        if json.dumps(ref(part)) in json.dumps(schema):
            schema.setdefault("$defs", {})[part] = described(PARTS[part], f"${part}")
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    for name in FORMATS:
        (FOLDER / f"{name}.schema.json").write_text(schema_text(name))
