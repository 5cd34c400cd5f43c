"""Text from users and servers, made safe to show."""


def printable(text: str, limit: int | None = None, *, keep: str = "") -> str:
    """Spell out control characters and stray surrogates, except those in `keep`.

    The result is inert on a terminal and in a CI log, valid in XML and encodable as UTF-8. Past
    `limit` characters the text is cut, and says how long it was.
    """
    if limit is not None and len(text) > limit:
        return f"{printable(text[:limit], keep=keep)}... ({len(text):,} characters)"
    if not text.isprintable():
        text = "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)
    return without_ci_commands(text)


def without_ci_commands(text: str) -> str:
    """Spell out one character of whatever a CI runner would obey. JSON keeps its meaning.

    Runners take `::name::` at the start of a line, and `##[` or `##name[` anywhere in it.
    """
    if "::" not in text and "##" not in text:
        return text
    import re  # It takes longer to load than a small snapshot does.

    text = re.sub(r"(?<![^\r\n])([^\S\r\n]*):(?=:[^\r\n]*::)", r"\1\\u003a", text)
    return re.sub(r"(?<=#)#(?=[A-Za-z]*\[)", r"\\u0023", text)


def counted(number: int, noun: str) -> str:
    """`1 tool`, `2 tools`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
