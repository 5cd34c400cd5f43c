"""Writing styled lines to a stream: in colour on a terminal, plain anywhere else."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, TextIO

from adlc.report.layout import WIDTH, Line, plain

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def width_of(stream: TextIO) -> int:
    columns = os.get_terminal_size(stream.fileno()).columns if stream.isatty() else WIDTH
    return min(columns or WIDTH, WIDTH)


def console_for(stream: TextIO) -> "Console":
    from rich.console import Console

    colours = None if os.environ.get("NO_COLOR") else "standard"
    return Console(file=stream, force_terminal=True, color_system=colours)  # type: ignore[arg-type]


def styled(lines: Iterable[Line]) -> "Text":
    """Built from spans, so that nothing in the text is read as markup."""
    from rich.text import Text

    return Text("\n").join(Text.assemble(*line) for line in lines)


def show(lines: Iterable[Line], stream: TextIO) -> None:
    if is_terminal(stream):
        console = console_for(stream)
        with console.capture() as captured:
            console.print(styled(lines), soft_wrap=True, end="")
        text = captured.get()
    else:
        text = plain(lines)
    encoding = stream.encoding or "utf-8"
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    stream.flush()
