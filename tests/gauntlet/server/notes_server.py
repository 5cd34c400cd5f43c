"""A small correct server, with few cases a tool. With --log, get_motto appends to asked.txt."""

import os
import sys

from adlc.demo.server import serve


def save_note(text: str) -> str:
    """Save the note."""
    data = text.encode()
    with open("note.txt", "wb") as file:
        file.write(data)
    return "saved"


def get_motto() -> str:
    """Tell the motto."""
    if "--log" in sys.argv:
        with open("asked.txt", "a") as file:
            file.write("asked\n")
    return "Measure twice."


def get_weather() -> str:
    """Never works."""
    raise ValueError("the sensor is broken")


os.chdir(sys.argv[1])
serve({tool.__name__: tool for tool in (save_note, get_motto, get_weather)}, "notes", "1")
