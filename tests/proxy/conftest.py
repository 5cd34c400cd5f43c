from tests.guard.conftest import checkout, home

__all__ = ["checkout", "home"]
