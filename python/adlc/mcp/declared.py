"""What a tool itself declares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from adlc.mcp.messages import Tool
from adlc.mcp.schema import Schema
from adlc.model.result import RESOURCE


@dataclass(frozen=True)
class DeclaredTool:
    """A tool with its schemas and hints."""

    declared: Tool
    # The user's promise for the whole server.
    all_read_only: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @property
    def name(self) -> str:
        return self.declared.name

    @property
    def is_resource(self) -> bool:
        return self.name.startswith(RESOURCE)

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.declared.schema)

    @cached_property
    def argument_names(self) -> frozenset[str]:
        """Those of the schema's first branch."""
        return frozenset(self.schema.branches(self.schema.document)[0].get("properties", {}))

    @cached_property
    def output_schema(self) -> Schema:
        return Schema(self.declared.output_schema)

    @cached_property
    def is_read_only(self) -> bool:
        return self.all_read_only or self.declared.annotations.get("readOnlyHint") is True

    @property
    def is_open_world(self) -> bool:
        return self.declared.annotations.get("openWorldHint") is True

    @property
    def is_destructive(self) -> bool:
        return self.declared.annotations.get("destructiveHint") is True

    @property
    def only_adds(self) -> bool:
        return self.declared.annotations.get("destructiveHint") is False and not self.is_read_only

    @property
    def is_idempotent(self) -> bool:
        return self.declared.annotations.get("idempotentHint") is True and not self.is_read_only
