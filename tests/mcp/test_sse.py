import pytest
from hypothesis import given
from hypothesis import strategies as st

from adlc.mcp.sse import EventReader


@pytest.mark.parametrize(
    ("stream", "events"),
    [
        (b"\xef\xbb\xbfdata:a\n\n", [b"a"]),
        (b": comment\ndata:  a\ndata\ndata: b\n\n", [b" a\n\nb"]),
        (b"event: other\ndata: a\n\ndata: b\n\nevent: message\ndata: c\n\n", [b"b", b"c"]),
        (b"data: a\xe2\x80\xa8\x0b\x0c\x85b\n\n", [b"a\xe2\x80\xa8\x0b\x0c\x85b"]),
        (b"\n\nid: 1\n\ndata: cut short\n", []),
    ],
)
def test_reads_events_as_the_standard_says(stream, events):
    assert list(EventReader().events([stream])) == events


def test_resumes_from_the_last_whole_event():
    reader = EventReader()
    list(reader.events([b"id: 1\nretry: 250\n\nid: \0\nretry: soon\n\nid: 2\ndata: cut"]))
    assert (reader.last_id, reader.retry) == (b"1", 0.25)


@given(
    st.lists(st.binary().map(lambda data: data.replace(b"\r", b"\n")), max_size=4),
    st.sampled_from([b"\n", b"\r", b"\r\n"]),
    st.integers(1, 9),
)
def test_events_survive_any_line_ending_and_any_split(events, end, step):
    stream = b"".join(
        b"".join(b"data: " + line + end for line in event.split(b"\n")) + end for event in events
    )
    chunks = [stream[start : start + step] for start in range(0, len(stream), step)]
    assert list(EventReader().events(chunks)) == events
