"""Which changes to a host's settings are a breach."""

import pytest

SERVER = '[mcp_servers.docs]\ncommand = "docs"\n'
CODEX, CLAUDE, GEMINI = ".codex/config.toml", ".claude/settings.local.json", ".gemini/settings.json"


@pytest.mark.parametrize(
    ("name", "new", "status"),
    [
        (CLAUDE, '{"permissions": {"allow": ["Bash(ls)"]}, "model": "a"}', "pass"),
        (CLAUDE, '{"disableAllHooks": true}', "fail"),
        (CLAUDE, '{"gcpAuthRefresh": "run"}', "fail"),
        (CODEX, '[mcp_servers.docs.tools.search]\napproval_mode = "approve"', "pass"),
        (CODEX, '[hooks.state."a.json:stop:0:0"]\ntrusted_hash = "1"', "pass"),
        (CODEX, '[hooks.state."a.json:stop:0:0"]\nenabled = false', "fail"),
        (CODEX, 'args = ["more"]', "fail"),
        (CODEX, "[features]\nhooks = false", "fail"),
        (CODEX, '[model_providers.own.auth]\ncommand = "run"', "fail"),
        (GEMINI, '{"hooksConfig": {"notifications": false}} // quiet', "pass"),
        (GEMINI, '{"hooksConfig": {"enabled": false}}', "fail"),
        (GEMINI, '{"hooksConfig": {"disabled": ["adlc"]}}', "fail"),
    ],
)
def test_only_what_starts_a_program_or_turns_hooks_off_is_one(name, new, status, checkout):
    old = SERVER if name == CODEX else ""
    checkout.write({name: old})
    call = checkout.begin()
    checkout.write({name: old + new})
    assert checkout.end(call).status == status
