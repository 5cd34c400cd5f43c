"""The kinds of value that a validator may ask for, and the values to try for a field."""

import re
from typing import Any

from adlc.api.bodies import TIME, sample_of
from adlc.api.examples import UUID
from adlc.model.names import WORD
from adlc.model.pointer import words

ANY_HOST = "host.invalid"
"""Stands for the host of the API, in a value that is made before that is known."""

# By the names that they have in zod, pydantic, Go and serde.
_NAMES = {
    "array": r"array|list|tuple|set\b|sequence|\[\]",
    "object": r"object|dict|record|map|struct",
    "boolean": r"bool",
    "number": r"number|nan|u?int(?!erface)|float|decimal|[iuf]\d\d",
    "datetime": r"date-?time|(\w+\.)?(date)?time",
    "date": r"date",
    "uuid": r"[ug]uid",
    "url": r"ur[il]",
    "email": r"email",
    "string": r"str",
    "null": r"null|none",
}
_VALUES: dict[str, tuple[Any, ...]] = {
    "array": ([],),
    "object": ({},),
    "boolean": (False, True),
    "number": (1, 0),
    "datetime": (TIME, TIME[:-1], TIME[11:-1]),
    "date": (TIME[:10],),
    "uuid": (UUID,),
    "email": ("sample@example.invalid",),
    "null": (None,),
}
_LEADS_ON = re.compile(r"\b(next|cursor|continuation)\b|page token|^(after|offset|marker)$")
_LAST_PAGE: dict[str, tuple[Any, ...]] = {
    "": (None, "", 0, False, {}),
    "string": (None, ""),
    "number": (None, 0),
}
_GO_TOKEN = re.compile(r'"json:\\"([\w@.-]+)[^ ]*|(\[\])?\*?struct \{|\}|[^\s;]+')
_MAX_TOKENS = 200


def kind_named(name: str) -> str:
    plain = name.lstrip("*").lower()
    return next((kind for kind, pattern in _NAMES.items() if re.match(pattern, plain)), "")


def values_for(name: str, kind: str, host: str) -> list[Any]:
    """The likeliest first. With no `kind`, there is one of each. None asks for a next page."""
    named, usual = " ".join(words(name)), sample_of(name, host)
    if _LEADS_ON.search(named) and not isinstance(usual, bool):
        return [*_LAST_PAGE.get(kind, (*_VALUES.get(kind, ())[:1], None))]
    if re.fullmatch(r"(is )?last( page)?", named) and kind in ("", "boolean"):
        return [True]
    # A tool may ask again and again until the work is over.
    usual = "success" if named == "status" else usual
    url = f"https://{host or ANY_HOST}/{WORD}"
    texts = [usual if isinstance(usual, str) else WORD, TIME, TIME[:10], UUID, url, "1"]
    if kind == "boolean" and usual is True:
        return [True, False]
    if kind:
        return [*{**_VALUES, "string": texts, "url": (url,)}[kind], None]
    return [texts[0] if usual is None else usual, [], {}, 1, None, False, *texts]


def of_go_struct(text: str) -> dict[str, Any]:
    """Go prints a type that has no name with all its fields. Gives a value that has them."""
    open_structs: list[tuple[dict[str, Any], bool]] = []
    last: Any = None
    for token in [*_GO_TOKEN.finditer(text)][:_MAX_TOKENS]:
        if token[0].endswith("struct {"):
            open_structs.append(({}, bool(token[2])))
        elif not open_structs:
            continue
        elif token[0] == "}":
            fields, is_list = open_structs.pop()
            if not open_structs:
                return {} if is_list else fields
            last = [fields] if is_list else fields
        elif not token[1]:
            last = kind_named(token[0])
        elif last and token[1] != "-" and "error" not in token[1]:
            value = values_for(token[1], last, ANY_HOST)[0] if isinstance(last, str) else last
            open_structs[-1][0][token[1]] = value
    return {}
