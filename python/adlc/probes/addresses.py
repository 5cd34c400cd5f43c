"""How names and keys become paths.

`/` separates levels, `,` the parts of a key and `#` the copies of a row, and a leading `@` marks
a word of adlc's own. Escaping those keeps every name apart from every other.

A table is `users`, a row `users/3` or with a composite key `lines/7,2`, and an index
`users/@index/by_name`. So too `@trigger`, `@sequence`, `@grant`, `@comment` and `@column` below an
object, and `@view`, `@function`, `@role`, `@pragma` and others at the top. A row with no key is
named by its values, or by their digest if they are long. The empty string is `@empty`, NULL is
`@null`, and a blob is `@x` and its hex.
"""

NULL = "@null"


def escape(name: str, also: str = "") -> str:
    """`name` as one component of a path. Characters in `also` are escaped as well."""
    if not name:
        return "@empty"
    special = "%/,#" + also
    if name[0] == "@" or name in (".", ".."):
        return percent(name[0]) + _escaped(name[1:], special)
    return _escaped(name, special)


def percent(character: str) -> str:
    try:
        data = character.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        data = character.encode("utf-8", "surrogatepass")
    return "".join(f"%{byte:02X}" for byte in data)


def _escaped(text: str, special: str) -> str:
    if text.isalnum():
        return text
    return "".join(percent(c) if c in special or not c.isprintable() else c for c in text)
