import pytest

from tests.guard.conftest import checkout, home, repository

__all__ = ["checkout", "home", "repository"]


@pytest.fixture(autouse=True)
def outside_any_host(monkeypatch):
    for name in ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)
