import pytest

from adlc.config.reached import typed_loopbacks
from adlc.config.secrets import decoyed, hide_variable, secrets_in
from adlc.config.settings import Settings
from adlc.model.spec import ToolCallSpec

KEY = "9f8e7d6c5b4a39281706f5e4"


@pytest.mark.parametrize(
    ("settings", "typed"),
    [
        ({"command": ("s", "--api", "http://localhost:8080/v1")}, ("localhost:8080",)),
        ({"env": {"A": "https://u:p@127.0.0.1", "B": "[::1]:90"}}, ("127.0.0.1:443", "[::1]:90")),
        (
            {"seeds": (ToolCallSpec(tool="t", arguments={"url": "http://127.0.0.1:7/"}),)},
            ("127.0.0.1:7",),
        ),
        ({"env": {"HOST": "localhost", "A": "http://localhost.example.com:80"}}, ()),
        ({"env": {"A": "http://127.0.0.1:{port}", "HTTPS_PROXY": "http://127.0.0.1:3128"}}, ()),
        ({"command": ("s", "--proxy", "localhost:3128", "--http-proxy=localhost:3129")}, ()),
    ],
)
def test_loopback_addresses_are_found_but_for_proxies(settings, typed):
    assert typed_loopbacks(Settings(**settings)) == typed


@pytest.mark.parametrize(
    ("name", "value", "given"),
    [
        ("GITHUB_TOKEN", f"ghp_{KEY}", "ghp_{secret}"),
        ("DB_PASSWORD", "correct-horse", "{secret}"),
        ("AUTHORIZATION", f"Bearer {KEY}", "Bearer {secret}"),
        (
            "HEADERS",
            f'{{"Authorization": "{KEY}", "V": "1"}}',
            '{"Authorization": "{secret}", "V": "1"}',
        ),
        ("API_URL", f"https://api.test/?token={KEY}&v=1", "https://api.test/?token={secret}&v=1"),
        ("ACCOUNT_ID", KEY, KEY),
        ("AUTH_MODE", "basic", "basic"),
        ("AUTH_HOST", "login.example.test", "login.example.test"),
        ("MAX_TOKEN", "4096", "4096"),
        ("NPM_TOKEN", KEY, KEY),
    ],
)
def test_only_credentials_are_replaced_by_the_decoy(name, value, given):
    assert decoyed((), {name: value})[1] == {name: given}
    assert bool(secrets_in((), {name: value})) == (given != value)
    if given != value:
        assert hide_variable(name, given) == given


def test_a_credential_in_the_command_is_replaced_too():
    words = ("server", "--api-key", KEY, f"--token={KEY}", "--team", KEY)
    assert decoyed(words, {})[0][1:] == ("--api-key", "{secret}", "--token={secret}", "--team", KEY)
