import pytest

from adlc.config.secrets import decoyed, hide_variable, secrets_in

KEY = "9f8e7d6c5b4a39281706f5e4"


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
        ("NPM_TOKEN", KEY, "{secret}"),
        ("DB_PW", "12345678", "{secret}"),
        ("SESSION_TIMEOUT", "30m", "30m"),
        ("SORT_KEY", "created_at", "created_at"),
        ("OPENAI", f"sk-{KEY}", "sk-{secret}"),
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
