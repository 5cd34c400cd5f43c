"""The guard in conftest.py."""

import os

import pytest

from benches import local_model, servers


@pytest.mark.parametrize("get", [lambda: servers.command("filesystem"), local_model.install])
def test_a_fast_test_gets_no_third_party_server(get):
    with pytest.raises(pytest.fail.Exception, match=r"mark it with @pytest\.mark\.slow"):
        get()


def test_a_fast_tests_npx_and_uvx_are_offline():
    assert (os.environ["NPM_CONFIG_OFFLINE"], os.environ["UV_OFFLINE"]) == ("true", "1")


@pytest.mark.slow
def test_a_slow_test_is_not_held_back():
    assert "ADLC_TEST_IS_FAST" not in os.environ
