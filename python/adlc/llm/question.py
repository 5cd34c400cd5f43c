"""What a model is asked about one tool, and the schema that its answer is held to."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Purpose = Literal["seed", "case"]
Arguments = dict[str, Any]

_MAX_QUOTED = 4_000
_MAX_FILES = 30
_ROLE = (
    "You write the arguments of one call to a tool under test. Answer with one JSON object and "
    "nothing else. Paths are relative to the workspace. Use no URL, host or shell command."
)
_TASKS = {
    "seed": "Write arguments for which the call succeeds and does its usual work.",
    "case": "Write other valid arguments that are unusual, and likely to show a bug.",
}


@dataclass(frozen=True, kw_only=True)
class Question:
    """For a "case", `example` works. For a "seed" it does not, and `complaint` says why."""

    purpose: Purpose
    tool: str
    description: str
    schema: Mapping[str, Any]
    example: Mapping[str, Any]
    complaint: str | None = None
    setup: Sequence[Mapping[str, Any]] = ()
    files: Sequence[str] = ()

    @property
    def key(self) -> tuple[str, Purpose, str]:
        """Saved answers hold for as long as the tool keeps its schema."""
        schema = json.dumps(self.schema, sort_keys=True).encode()
        return self.tool, self.purpose, hashlib.sha256(schema).hexdigest()[:16]

    def messages(self, earlier: Sequence[Arguments], *, is_bare: bool) -> list[dict[str, str]]:
        """A bare question quotes no arguments, for a model that only copies what it is shown."""
        verdict = "failed" if self.complaint else "work"
        facts = {
            "Tool": self.tool,
            "Description": self.description,
            "Schema": self.schema,
            "Files in the workspace": ", ".join(self.files[:_MAX_FILES]),
            "Calls made before it": self.setup,
            f"These arguments {verdict}": None if is_bare else self.example,
            "The last complaint": self.complaint,
            "Already proposed": None if is_bare else earlier,
        }
        lines = [
            f"{label}: {(fact if isinstance(fact, str) else json.dumps(fact))[:_MAX_QUOTED]}"
            for label, fact in facts.items()
            if fact
        ]
        return [
            {"role": "system", "content": _ROLE},
            {"role": "user", "content": "\n".join([*lines, _TASKS[self.purpose]])},
        ]

    def answer_schema(self) -> dict[str, Any]:
        return {"type": "object", **_bounded(dict(self.schema))}


def _bounded(node: Any) -> Any:
    """A small model never ends a string or a list unless made to. No endpoint is sent fetching."""
    if isinstance(node, list):
        return [_bounded(item) for item in node]
    if not isinstance(node, dict):
        return node
    bounded = {
        key: value if key in ("enum", "const", "default", "examples") else _bounded(value)
        for key, value in node.items()
        if not (key in ("$ref", "$schema") and isinstance(value, str) and value[:1] != "#")
    }
    if node.get("type") == "string" and not node.keys() & {"minLength", "pattern", "format"}:
        bounded.setdefault("maxLength", 120)
    if node.get("type") == "array" and "minItems" not in node:
        bounded.setdefault("maxItems", 3)
    return bounded
