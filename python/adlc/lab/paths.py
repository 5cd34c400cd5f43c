"""Between an arena's real paths and the names that they have in every arena."""

import re
from pathlib import Path

from adlc.arena.site import Site


class ArenaPaths:
    """The real paths of one arena."""

    def __init__(self, workspace: Path, site: Site) -> None:
        self.values = {"{workspace}": str(workspace), "{parent}": str(workspace.parent)}
        self._names = {**self.values, "{arena}": str(site.tree), "{site}": str(site.path)}

    def hidden(self, text: str) -> str:
        """`text` as it would read in any arena."""
        for name, path in self._names.items():
            # A sibling such as workspace-2 is not in the workspace.
            text = re.sub(re.escape(path) + r"(?![\w-]|\.\w)", name, text) if path in text else text
        return text
