"""Text from users and servers, made safe to show."""


def printable(text: str, limit: int | None = None, *, keep: str = "") -> str:
    """Spell out control characters and stray surrogates, except those in `keep`.

    The result is inert on a terminal, valid in XML and encodable as UTF-8. Past `limit`
    characters the text is cut, and says how long it was.
    """
    if limit is not None and len(text) > limit:
        return f"{printable(text[:limit], keep=keep)}... ({len(text):,} characters)"
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def counted(number: int, noun: str) -> str:
    """`1 tool`, `2 tools`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
