"""Where in its own code a server did something."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Frame:
    """`path` starts at the project, or for an installed server at the name of its package.

    `source` is the text of the `line`, between the lines `before` and `after` it.
    """

    path: str
    line: int
    function: str = ""
    source: str = ""
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True, slots=True)
class Deed:
    """`words` are the places of a file, a program's words, a request's first line, or what was
    sent to a database. The innermost frame is first in the `stack`.
    """

    kind: Literal["change", "mode", "read", "run", "request", "send", "end"]
    words: tuple[str, ...]
    stack: tuple[Frame, ...]
