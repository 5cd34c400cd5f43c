"""Text from users and servers, made safe to show."""

# Fillers and variation selectors, which count as printable but draw nothing.
_BLANK = (
    "\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef"
)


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


def visible(text: str, *, keep: str = "") -> str:
    """`printable`, and with all else spelt out that a model reads and a person does not see."""
    import re

    def untagged(found: re.Match[str]) -> str:
        return f"[in invisible tags: {''.join(chr(ord(c) - 0xE0000) for c in found[0])}]"

    text = re.sub("[\U000e0020-\U000e007e]+", untagged, text)
    text = re.sub(f"[{_BLANK}]", lambda found: ascii(found[0])[1:-1], text)
    text = re.sub(" {20,}", lambda found: f" [{len(found[0]):,} spaces] ", text)
    return printable(text, keep=keep)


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
