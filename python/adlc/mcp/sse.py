"""Server-sent events, as the HTML standard defines them, with a bound on an event's size."""

from collections.abc import Iterable, Iterator

from adlc.mcp import wire


class EventReader:
    """Reads one stream after another. `last_id` and `retry` say how to resume a broken one."""

    def __init__(self) -> None:
        self.last_id = b""
        self.retry = 0.1

    def events(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """The data of each whole `message` event."""
        data = bytearray()
        kind, event_id = b"", self.last_id
        for number, line in enumerate(_lines(chunks)):
            if number == 0:
                line = line.removeprefix(b"\xef\xbb\xbf")
            name, _, value = line.partition(b":")
            value = value.removeprefix(b" ")
            if not line:
                self.last_id = event_id
                if data and kind in (b"", b"message"):
                    yield bytes(data[:-1])
                data.clear()
                kind = b""
            elif name == b"data":
                data += value + b"\n"
                wire.check_size(len(data))
            elif name == b"event":
                kind = value
            elif name == b"id" and b"\0" not in value:
                event_id = value
            elif name == b"retry" and value.isdigit() and len(value) < 10:
                self.retry = int(value) / 1000


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    # httpx's own line reader has no bound, and also splits at U+2028, which JSON may hold.
    partial = bytearray()
    after_return = False
    for chunk in filter(None, chunks):
        pieces = (chunk.removeprefix(b"\n") if after_return else chunk).splitlines(keepends=True)
        after_return = chunk.endswith(b"\r")
        for piece in pieces:
            partial += piece
            wire.check_size(len(partial))
            if piece.endswith((b"\r", b"\n")):
                yield bytes(partial).rstrip(b"\r\n")
                partial.clear()
