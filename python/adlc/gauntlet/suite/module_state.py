"""Put back what a program left in the targets' modules, so that the next one starts clean."""

from collections.abc import Iterable
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

_LARGEST = 10_000


class ModuleState:
    """Their variables, what those hold one level down, and their `functools` caches."""

    def __init__(self, modules: Iterable[ModuleType]) -> None:
        self._variables = [(vars(module), dict(vars(module))) for module in modules]
        self._held: list[tuple[Any, Any]] = []
        self._caches: list[Any] = []
        for _, variables in self._variables:
            for name, value in variables.items():
                if name[:2] != "__":
                    self._note(value)

    def restore(self) -> None:
        for cached in self._caches:
            cached.cache_clear()
        for live, saved in self._variables:
            if _differ(live, saved):
                # A new name is a submodule, as a rule, and stays.
                live.update(saved)
                saved.update(live)
        for live, saved in self._held:
            if _differ(live, saved):
                live.clear()
                live.extend(saved) if isinstance(live, list) else live.update(saved)

    def _note(self, value: Any) -> None:
        if type(value).__name__ == "_lru_cache_wrapper":
            self._caches.append(value)
        elif type(value) in (dict, list, set):
            if len(value) <= _LARGEST:
                self._held.append((value, value.copy()))
        elif not isinstance(value, ModuleType | type | FunctionType):
            with suppress(Exception):
                self._note(vars(value))


def _differ(live: Any, saved: Any) -> bool:
    with suppress(Exception):
        return bool(live != saved)
    return True
