import os
import threading
from contextlib import ExitStack

import pytest

from adlc.sandbox import supervisor
from adlc.sandbox.network.reach import Reach
from adlc.sandbox.network.seal import Seal
from adlc.sandbox.network.traffic import Traffic
from tests.sandbox.network.listening import Listener
from tests.support import require


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.upper().endswith("PROXY")]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def uncaught(monkeypatch):
    """An exception in one of the seal's threads fails the test."""
    errors = []
    monkeypatch.setattr(threading, "excepthook", lambda hook: errors.append(hook.exc_value))
    monkeypatch.setattr("sys.unraisablehook", lambda hook: errors.append(hook.exc_value))
    yield
    if errors:
        raise errors[0]


@pytest.fixture
def new_seal(site):
    reason = supervisor.obstacle()
    require(reason is None, f"a supervisor: {reason}")
    with ExitStack() as made:

        def new_seal(*replies, secrets=(), **reach):
            seal = Seal(Reach(**reach), Traffic(replies, secrets), site)
            made.callback(seal.close)
            return seal

        yield new_seal


@pytest.fixture
def listen():
    with ExitStack() as made:
        yield lambda *given, **named: made.enter_context(Listener(*given, **named))
