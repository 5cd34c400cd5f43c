"""List folders in an order of chance, so that no suggested test can pin that of one disk."""

import os
import random
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

chance = random.Random(0)


def shuffle_for_good() -> None:
    listdir, scandir = os.listdir, os.scandir
    os.listdir = lambda path=".": _shuffled(listdir(path))
    os.scandir = lambda path=".": _Scan(_shuffled([*scandir(path)]))  # type: ignore[assignment]


def _shuffled(items: list[Any]) -> list[Any]:
    chance.shuffle(items)
    return items


class _Scan(AbstractContextManager["_Scan"], Iterator[Any]):
    def __init__(self, entries: list[Any]) -> None:
        self._entries = iter(entries)

    def __next__(self) -> Any:
        return next(self._entries)

    def close(self, *error: object) -> None:
        self._entries = iter([])

    __exit__ = close
