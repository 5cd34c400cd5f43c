"""What a .env file sets."""

import re
from collections.abc import Iterator

from adlc.history.spans import private_keys
from adlc.model.credentials import is_opaque

_ASSIGNMENT = re.compile(
    r"""(?ms)^[ \t]*+(?P<comment>\#[ \t#]*+)?(?:export[ \t]++)?(?P<name>[A-Za-z_][\w.-]*+)
    [ \t]*+(?:=|:[ \t])[ \t]*+
    (?:"(?P<double>(?:[^"\\]|\\.)*+)"|'(?P<single>[^']*+)'|`(?P<back>[^`]*+)`
    |(?P<bare>(?:\\\n|[^\n])*+))""",
    re.X,
)


def assignments(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each name and value, and whether it is in force rather than in a comment."""
    text, done = re.sub(r"\r\n?", "\n", text), 0
    keys = iter(private_keys(text))
    key = next(keys, None)
    while match := _ASSIGNMENT.search(text, done):
        name, value, done = match["name"], match[match.lastgroup or ""], match.end()
        while key and key[1] <= match.start():
            key = next(keys, None)
        if match["comment"] and "\n" in value:
            value, done = value.partition("\n")[0], text.index("\n", match.start())
        if match["bare"]:
            value = re.split(r"[ \t]#", value)[0].strip()
        # The last line of a value in base64 reads like a name with nothing after it.
        is_base64 = not value.strip("=") and not re.fullmatch(r"[A-Z_]+(_\w+)?|[a-z_.]+", name)
        if not (is_base64 or is_opaque(name) or (key and key[0] <= match.start())):
            yield name, value, not match["comment"]


def variables(text: str) -> dict[str, str]:
    return {name: value for name, value, is_set in assignments(text) if is_set}
