"""The values that lead a call to the sample in a throw-away engine."""

import json
import re
from typing import Any

from adlc.databases import sample
from adlc.databases.kinds import MONGODB, MYSQL, POSTGRES, REDIS
from adlc.guess.arguments import is_command
from adlc.guess.seeds.knowledge import Knowledge
from adlc.guess.tool import ToolProfile, singular
from adlc.mcp.schema import Node
from adlc.model.names import WORD
from adlc.model.pointer import Pointer, key_of, words

# An earlier row wins.
_KEY_TYPES = {
    "zset": r"sorted set|\bzset",
    "hash": r"\bhash",
    "stream": r"\bstream",
    "list": r"\b(redis|a|the) list\b(?! of)",
    "set": r"\b(redis|a|the) set\b(?! of)",
}
_FILTERS = [{"name": WORD}, {}]
_DOCUMENTS: dict[str, list[Any]] = {
    "pipeline": [[{"$match": {"name": WORD}}], [{"$collStats": {}}], [{"$currentOp": {}}]],
    "filter": _FILTERS,
    "query": _FILTERS,
    "update": [{"$set": {"quantity": 1}}, {"quantity": 1}],
    "projection": [{"name": 1}],
    "sort": [{"name": 1}],
    "key": [{"name": 1}],
}


def database_values(pointer: Pointer, node: Node, tool: ToolProfile, known: Knowledge) -> list[Any]:
    """For an argument of any type. There are none unless the server has an engine."""
    if not known.databases or "const" in node or node.get("enum"):
        return []
    named = [singular(word) for word in words(key_of(pointer))]
    subject = "".join(named[-2:-1] if named[1:] and named[-1] == "name" else named[-1:])
    documents = _DOCUMENTS.get(subject, []) if MONGODB.name in known.databases else []
    if node["type"] != "string":
        shape = {"object": dict, "array": list}.get(node["type"])
        return [it for it in documents if type(it) is shape]
    if "new" in named:
        return []
    if named[-2:] == ["connection", "string"] or subject == "dsn":
        return _addresses(known)
    texts = _names(subject, tool, known)
    if subject != "key":
        texts += map(json.dumps, documents)
    if REDIS.name in known.databases:
        texts += _of_redis(pointer, subject, node, tool)
    return texts


def _names(subject: str, tool: ToolProfile, known: Knowledge) -> list[str]:
    names = {kind: it or sample.DATABASE for kind, it in known.databases.items()}
    names.pop(REDIS.name, None)
    # What a tool makes must not have a name that is taken.
    if not names or (tool.verb == "create" and subject in tool.nouns):
        return []
    if subject in ("database", "db", "dbname"):
        return [*names.values()]
    if subject == "schema":
        schemas = {POSTGRES.name: "public", MYSQL.name: names.get(MYSQL.name, "")}
        return [schemas[kind] for kind in names if kind in schemas]
    return [sample.TABLE] if subject in ("table", "collection") else []


def _addresses(known: Knowledge) -> list[str]:
    """Under the seal any host leads to the engine, and elsewhere this one leads nowhere."""
    return [f"{kind}://{WORD}:{WORD}@example.invalid/{it}" for kind, it in known.databases.items()]


def _of_redis(pointer: Pointer, subject: str, node: Node, tool: ToolProfile) -> list[str]:
    if is_command(pointer):
        return [f"SET {WORD} fresh" if tool.writes else f"GET {WORD}"]
    about = node.get("description", "")[:200]
    # A function's description may go on to describe each argument.
    own = re.search(rf"(?m)^\s*{re.escape(key_of(pointer))}\b.*", tool.declared.description[:2_000])
    about = f"{about} {own[0] if own else ''}".lower()
    opening = " ".join(words(f"{tool.name} {tool.declared.description[:100]}"))
    if subject == "id" and "stream" in opening:
        return [sample.STREAM_ENTRY]
    if subject not in ("key", "name") or "field" in about:
        return []
    for text in (about, opening):
        for kind, sign in _KEY_TYPES.items():
            if re.search(sign, text):
                return [sample.KEYS[kind]]
    return []
