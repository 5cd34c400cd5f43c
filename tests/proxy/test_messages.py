import json
import random
import tracemalloc

import pytest

from adlc.proxy.messages import Reader
from tests.proxy.hosts import line, request


def read(*chunks, **options):
    reader = Reader(**options)
    return [it and it.fields for chunk in chunks for it in reader.feed(chunk)]


def any_value(rng, depth):
    text = "".join(rng.choices('a"\\{}[],:é\n\u2028', k=rng.randrange(6)))
    if depth == 0 or rng.random() < 0.3:
        return rng.choice([text, rng.randrange(99), None, True])
    items = [any_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return items if rng.random() < 0.5 else {f"{text}{n}": it for n, it in enumerate(items)}


def top(value, levels):
    if not isinstance(value, dict | list):
        return value
    if levels == 0:
        return None
    if isinstance(value, list):
        return [top(it, levels - 1) for it in value]
    return {key: top(it, levels - 1) for key, it in value.items()}


def cut_up(rng, data):
    cuts = sorted(rng.choices(range(len(data) + 1), k=rng.randrange(12)))
    return [data[a:b] for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True)]


def test_messages_and_their_outlines_are_found_however_the_bytes_come():
    rng = random.Random(1)
    for _ in range(500):
        sent = [{"result": any_value(rng, 4), "id": any_value(rng, 0)} for _ in range(3)]
        lines = (json.dumps(it, ensure_ascii=False).encode() for it in (sent[0], sent[1:]))
        chunks = cut_up(rng, b"\r\n".join(lines))
        assert read(*chunks) == sent
        assert read(*chunks, max_line=0) == [top(it, 2) for it in sent]


def test_no_bytes_disturb_the_next_line():
    rng = random.Random(2)
    for _ in range(1_000):
        noise = bytes(rng.choices(b'{}[]"\\:,1a \xff\0\n', k=rng.randrange(30)))
        chunks = cut_up(rng, noise + b"\n" + line(id=7))
        assert read(*chunks, max_line=rng.choice([3, 99]))[-1]["id"] == 7


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + request(1),
        request(1, text="X").replace(b"X", b"\xff\t"),
        request(1).replace(b"tools/call", rb"tools\/c\u0061ll"),
        request(1, text="X").replace(b'"X"', b"[" * 5_000 + b"]" * 5_000),
        request(1, text="X").replace(b'"X"', b"9" * 5_000),
        request(1).rstrip(),
    ],
    ids=["BOM", "bad bytes", "escapes", "deep", "long number", "no newline"],
)
def test_a_call_that_some_server_would_take_is_seen(data):
    [fields] = read(data)
    assert (fields["id"], fields["method"], fields["params"]["name"]) == (1, "tools/call", "t")


def test_a_broken_call_is_told_from_a_line_of_a_log():
    assert read(b"starting\n\n", request(1)[:-5] + b"\n") == [None]


def test_a_huge_reply_takes_little_memory_and_gives_its_last_field():
    tracemalloc.start()
    body = [b"x" * 2**16] * 600
    found = read(b'{"result":{"content":[{"text":"', *body, b'"}],"isError":true},"id":"a"}\n')
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [{"result": {"content": None, "isError": True}, "id": "a"}]
    assert peak < 16 * 2**20
