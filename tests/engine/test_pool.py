import os
import time
from contextlib import contextmanager, nullcontext
from functools import partial

import pytest

from adlc.engine.pool import Pool
from adlc.model.errors import AdlcError, InputError


def say(word, _, emit):
    emit(word)


def fail(error, *_):
    raise error


def die(*_):
    os._exit(7)


def sleep(*_):
    time.sleep(600)


@pytest.mark.parametrize("is_inline", [False, True])
def test_the_most_urgent_task_goes_next_even_if_it_came_last(is_inline):
    heard = []
    with Pool(nullcontext, is_inline=is_inline) as pool:
        pool.grow(1)
        for word in ("first", "third", "fourth"):
            pool.submit(partial(say, word), 1)
        for word in pool.messages():
            heard.append(word)
            if word == "first":
                pool.submit(partial(say, "second"), 0)
    assert heard == ["first", "second", "third", "fourth"]


@pytest.mark.parametrize(
    ("task", "kind", "said"),
    [
        (partial(fail, InputError("wrong")), InputError, "wrong"),
        (partial(fail, KeyError("oops")), AdlcError, "(?s)internal error.*KeyError"),
        (partial(fail, EOFError("not the line")), AdlcError, "(?s)internal error.*EOFError"),
        (die, AdlcError, "ended early, with status 7"),
    ],
)
def test_a_task_that_fails_is_never_lost(task, kind, said):
    with Pool(nullcontext) as pool, pytest.raises(kind, match=said):
        pool.grow(2)
        pool.submit(task)
        list(pool.messages())


def test_at_the_deadline_busy_workers_close_what_they_opened(tmp_path):
    @contextmanager
    def opened():
        mark = tmp_path / str(os.getpid())
        mark.write_text("open")
        try:
            yield
        finally:
            mark.write_text("closed")

    with Pool(opened) as pool, pytest.raises(TimeoutError):
        pool.grow(2)
        list(pool.messages())
        pool.submit_to_each(sleep)
        list(pool.messages(time.monotonic() + 0.2))
    assert [mark.read_text() for mark in tmp_path.iterdir()] == ["closed"] * 2
