"""`make test` runs every test that is not marked `slow`. Those get nothing from a registry."""

import functools
import os

import pytest
from hypothesis import settings

from benches import local_model, servers

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

FAST_TEST = {"ADLC_TEST_IS_FAST": "1", "NPM_CONFIG_OFFLINE": "true", "UV_OFFLINE": "1"}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A hook and not a fixture, so that it also covers the fixtures of a whole module."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("slow"):
            for name, value in FAST_TEST.items():
                patch.setenv(name, value)
        return (yield)


def only_for_slow_tests(install):
    """It fails even if the package is in .cache, as a fresh checkout would have to download it."""

    @functools.wraps(install)
    def guarded(*arguments):
        if os.environ.get("ADLC_TEST_IS_FAST"):
            pytest.fail("this test needs a third-party server; mark it with @pytest.mark.slow")
        return install(*arguments)

    return guarded


servers.install = only_for_slow_tests(servers.install)
local_model.install = only_for_slow_tests(local_model.install)
