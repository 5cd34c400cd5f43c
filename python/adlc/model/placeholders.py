"""Between cases, which hold no real path or id, and the calls that are sent."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from adlc.model.pointer import strings, with_strings

_PLACEHOLDER = re.compile(r"\{(workspace|parent|decoy_port|returned:\d+:\w*)\}")
_RETURNED = re.compile(r"\{returned:(\d+):(\w*)\}")


def returned(step: int, name: str) -> str:
    """Stands for what the setup call number `step` handed back as `name`."""
    return f"{{returned:{step}:{name}}}"


def has_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


def is_returned(value: Any) -> bool:
    """Whether there is anything in `value` that an earlier call handed back."""
    return "{returned:" in str(value)


def has_returned_id(value: Any) -> bool:
    """Whether it is a text with an id that an earlier call handed back."""
    names = _RETURNED.findall(value) if isinstance(value, str) else ()
    return any(name.lower().endswith("id") for _, name in names)


def filled(value: Any, values: Mapping[str, Any], *, keys: bool = False) -> Any:
    """`value` with every placeholder that `values` has. A lone one keeps its value's type."""

    def fill(text: str) -> Any:
        if "{" not in text or text in values:
            return values.get(text, text)
        return _PLACEHOLDER.sub(lambda match: str(values.get(match[0], match[0])), text)

    return with_strings(value, fill, keys=keys)


def renumbered(value: Any, moved: Callable[[int, str], int]) -> Any:
    """`value` for another setup. `moved` gives the new step from the old one and the name."""

    def change(found: re.Match[str]) -> str:
        return returned(moved(int(found[1]), found[2]), found[2])

    return with_strings(value, lambda text: _RETURNED.sub(change, text))


def steps_referred_to(value: Any) -> set[int]:
    return {int(step) for _, text in strings([value]) for step, _ in _RETURNED.findall(text)}


def names_referred_to(value: Any) -> set[str]:
    return {name for _, text in strings([value]) for _, name in _RETURNED.findall(text)}
