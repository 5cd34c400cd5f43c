"""A small file of each type that a tool may ask for. Most can hold a line of text."""

import json
import sqlite3
import struct
import zlib
from collections.abc import Callable
from contextlib import closing

from adlc.arena import archives, documents

LINES = "first line\nsecond line\nthird line\nfourth line\nfifth line\nlast line\n"
TABLE = "name,quantity,price\nbolt,3,5\nnut,1,2\ngear,2,9\n"

# `%` stands for the text.
_TEXTS = {
    ".txt .log .rst .tex": f"{LINES}%\n",
    ".md .markdown .mdx": f"# Sample\n\n{LINES}%\n",
    ".csv": f"{TABLE}%,4,7\n",
    ".tsv": f"{TABLE}%,4,7\n".replace(",", "\t"),
    ".json .jsonl": '{"name": "%", "count": 1}\n',
    ".yaml .yml": "name: %\ncount: 1\n",
    ".toml .ini": '[sample]\nname = "%"\n',
    ".xml": '<?xml version="1.0"?>\n<items><item name="sample">%</item></items>\n',
    ".html .htm": "<!doctype html>\n<html><head><title>sample</title></head><body><p>%</p></body>"
    "</html>\n",
    ".svg": '<svg xmlns="http://www.w3.org/2000/svg" width="16" height="16"><text>%</text></svg>\n',
    ".py": 'def sample():\n    return "%"\n',
    ".js .mjs .ts .tsx .jsx": 'export function sample() {\n  return "%";\n}\n',
    ".css": "p { color: red; } /* % */\n",
    ".sql": "SELECT '%';\n",
}


def sample_of(suffix: str, text: str = "sample") -> bytes | None:
    """None for a type that is not known. `text` must be plain words."""
    return make(text) if (make := _MAKERS.get(suffix.lower())) else None


def has_sample(suffix: str) -> bool:
    return suffix in _MAKERS


def database(_: str = "") -> bytes:
    with closing(sqlite3.connect(":memory:")) as made:
        made.executescript(
            "PRAGMA page_size = 512;"
            "CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, quantity INTEGER);"
            "INSERT INTO items VALUES (1, 'bolt', 3), (2, 'nut', 1), (3, 'gear', 2);"
        )
        return made.serialize()


def png(_: str = "") -> bytes:
    """Grey, and 16 by 16 pixels."""
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", 16, 16, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress((b"\0" + b"\x80" * 48) * 16),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _jpeg(text: str) -> bytes:
    """One grey block. Each Huffman table has a single code, for zero."""
    segments = (
        (0xE0, b"JFIF\0" + struct.pack(">HBHHH", 0x101, 0, 1, 1, 0)),
        (0xFE, text.encode()),
        (0xDB, b"\0" + b"\1" * 64),
        (0xC0, struct.pack(">BHH4B", 8, 8, 8, 1, 1, 0x11, 0)),
        *((0xC4, bytes([table, 1]) + bytes(16)) for table in (0, 0x10)),
        (0xDA, bytes([1, 1, 0, 0, 63, 0])),
    )
    framed = (struct.pack(">BBH", 0xFF, kind, len(data) + 2) + data for kind, data in segments)
    return b"\xff\xd8" + b"".join(framed) + b"\x3f\xff\xd9"


def _wav(_: str) -> bytes:
    """A tenth of a second of silence."""
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, 8000, 16000, 2, 16)
    body = b"WAVE" + form + b"data" + struct.pack("<I", 1600) + bytes(1600)
    return b"RIFF" + struct.pack("<I", len(body)) + body


def _notebook(text: str) -> bytes:
    code: dict[str, object] = {
        "cell_type": "code",
        "execution_count": None,
        "outputs": [],
        "source": "1 + 1",
    }
    cells: list[dict[str, object]] = [{"cell_type": "markdown", "source": text}, code]
    named = [{**cell, "id": f"cell{at}", "metadata": {}} for at, cell in enumerate(cells)]
    return json.dumps({"cells": named, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}).encode()


def _text(form: str) -> Callable[[str], bytes]:
    return lambda text: form.replace("%", text).encode()


def _archive(suffix: str) -> Callable[[str], bytes]:
    return lambda text: archives.packed(suffix, {archives.MEMBER: f"{text}\n"})


_MAKERS: dict[str, Callable[[str], bytes]] = {
    **{suffix: _text(form) for names, form in _TEXTS.items() for suffix in names.split()},
    **dict.fromkeys((".db", ".sqlite", ".sqlite3"), database),
    **dict.fromkeys((".jpg", ".jpeg"), _jpeg),
    ".png": png,
    ".wav": _wav,
    ".ipynb": _notebook,
    **{suffix: _archive(suffix) for suffix in (*archives.SUFFIXES, ".gz")},
    ".pdf": documents.pdf,
    ".docx": documents.docx,
    ".xlsx": documents.xlsx,
    ".pptx": documents.pptx,
}
