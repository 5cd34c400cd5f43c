import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adlc.model import quick_json

TEXT = st.text(st.characters(exclude_categories=()), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@given(VALUES, st.booleans())
def test_it_reads_and_writes_as_json_does(value, sort_keys):
    text = json.dumps(value, sort_keys=sort_keys)
    assert quick_json.dumps(value, sort_keys=sort_keys) == text
    assert repr(quick_json.loads(f" {text}\r\n".encode())) == repr(json.loads(text))


@pytest.mark.parametrize("data", [b"", b"{", b'{"a" 1}', b"1 2", b'"\x01"'])
def test_what_is_not_json_is_refused(data):
    with pytest.raises(ValueError, match="line 1 column"):
        quick_json.loads(data)


def test_an_error_is_worded_even_if_json_is_not_yet_loaded():
    code = "from adlc.model.quick_json import loads; loads(b'[1 2]')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "Expecting ',' delimiter" in done.stderr.splitlines()[-1]
