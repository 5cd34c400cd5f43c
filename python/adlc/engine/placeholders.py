"""Between trials, which hold no real path or id, and the calls that are sent."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adlc.arena.site import Site

_PLACEHOLDER = re.compile(r"\{(workspace|parent|returned:\d+:\w*)\}")


def returned(step: int, name: str) -> str:
    """Stands for what the setup call number `step` handed back as `name`."""
    return f"{{returned:{step}:{name}}}"


def filled(value: Any, values: Mapping[str, Any]) -> Any:
    """`value` with every placeholder that `values` has. A lone one keeps its value's type."""
    if isinstance(value, str):
        if "{" not in value:
            return value
        if value in values:
            return values[value]
        return _PLACEHOLDER.sub(lambda match: str(values.get(match[0], match[0])), value)
    if isinstance(value, dict):
        return {key: filled(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, values) for item in value]
    return value


class Places:
    """The real paths of one arena."""

    def __init__(self, workspace: Path, site: Site) -> None:
        self.values = {"{workspace}": str(workspace), "{parent}": str(workspace.parent)}
        self._names = {**self.values, "{arena}": str(site.tree), "{site}": str(site.path)}

    def hidden(self, text: str) -> str:
        """`text` as it would read in any arena."""
        for name, path in self._names.items():
            text = text.replace(path, name)
        return text
