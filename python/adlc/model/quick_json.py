"""The C half of `json`, for hooks. The other half loads `re`, which is a sixth of a hook's time."""

from __future__ import annotations

from _json import encode_basestring_ascii, make_encoder, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Reading:
    strict = True
    object_hook = object_pairs_hook = None
    parse_int, parse_float, parse_constant = int, float, float


def loads(data: bytes) -> Any:
    text = data.decode(errors="surrogateescape").strip(" \t\r\n")
    try:
        value, end = make_scanner(_Reading)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except (StopIteration, SystemError, ValueError):
        pass
    # The errors are worded there.
    import json

    return json.loads(data)


def dumps(value: object, *, sort_keys: bool = False) -> str:
    quote = encode_basestring_ascii
    encode = make_encoder(None, _refuse, quote, None, ": ", ", ", sort_keys, False, True)
    return "".join(encode(value, 0))


def _refuse(value: object) -> None:
    raise TypeError(f"a {type(value).__name__} is not JSON")
