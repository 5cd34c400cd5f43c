import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adlc.config.grants import granted
from adlc.config.settings import Settings
from adlc.config.stored import settings_from_json, settings_to_json
from adlc.model.errors import InputError
from adlc.model.fields import Location
from adlc.model.probe_spec import ProbeSpec
from adlc.model.snapshot import Limits
from adlc.model.variables import expanded, literal

SECRET = "hunter2"
SHAPED = "ghp_a1B2c3D4e5F6g7H8i9J0k1L2"
WITH_SECRETS = [
    *(
        {"env": {name: SECRET}}
        for name in ("API_KEY", "apiKey", "GH_TOKEN", "PGPASSWORD", "DB_PASS")
    ),
    {"env": {"GITHUB": SHAPED}},
    {"env": {"DB": f"postgresql://me:{SECRET}@localhost:{{port}}/db"}},
    {"headers": {"X-Anything": SECRET}},
    {"headers": {"Authorization": f"Bearer {SECRET}"}},
    {"postgres": f"postgresql://me:{SECRET}@localhost/db"},
    {"postgres": f"postgresql://me:a@{SECRET}@localhost/db"},
    {"postgres": f"postgresql://localhost/db?user=me&password={SECRET}"},
    {"postgres": f"host=localhost password = 'a {SECRET}' user=me"},
    {"url": f"http://localhost/mcp?a=1&api_key={SECRET}"},
    {"url": f"http://{SHAPED}@localhost/mcp"},
    {"url": f"http://localhost/s/{SHAPED}/mcp"},
    {"command": ("server", "--token", SECRET)},
    {"command": ("server", SHAPED)},
    {"command": ("server", f"--api-key={SECRET}")},
    {"command": ("server", f"--db=mysql://me:{SECRET}@localhost")},
    {"command": ("server", "--header", f"Authorization: Bearer {SECRET}")},
    {"command": ("sh", "-c", f"TOKEN={SECRET} server")},
    {"probes": (ProbeSpec({"kind": "http", "Headers": {"X": SECRET}}),)},
    {"probes": (ProbeSpec({"kind": "postgres", "url": f"postgres://a:{SECRET}@localhost"}),)},
]


def stored(settings):
    return json.dumps(settings_to_json(settings))


def restored(text):
    return settings_from_json(json.loads(text), Location("finding.json", "settings"))


def test_all_that_starts_the_server_comes_back(tmp_path):
    settings = Settings(
        command=("sh", "-c", "server ${HOME} $${X}", "", "--key-file", "{workspace}/key"),
        project=tmp_path,
        env={"ROOT": "{workspace}", "AUTHOR": "me", "USE_AUTH": "false", "MAX_TOKENS": "4096"},
        cwd="{workspace}/sub",
        url="http://127.0.0.1:{port}/mcp",
        fixture=tmp_path / "fixture",
        postgres="postgresql://me@localhost/db",
        probes=(
            ProbeSpec(
                {
                    "kind": "http",
                    "url": "http://localhost",
                    "key": ["id"],
                    "headers": {"A": "Bearer ${T}"},
                }
            ),
        ),
        ignore=("*.log",),
        limits=Limits(1, 2, 3),
        timeout=1.5,
        start_timeout=3,
        settle=0,
        **dict.fromkeys(("read_only", "contained", "unconfined"), True),
    )
    assert granted(restored(stored(settings)), settings, ()) == (settings, "")


@pytest.mark.parametrize("fields", WITH_SECRETS, ids=str)
def test_a_secret_is_named_and_never_stored(fields, monkeypatch):
    settings = replace(Settings(command=("server",)), **fields)
    text = stored(settings)
    assert SECRET not in text
    assert SHAPED not in text
    assert len(re.findall(r"\$\{(\w+)\}", text)) == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"network": "open"},
        {"unconfined": True},
        {"allow_hosts": ("a.invalid",)},
        {"allow_read": (Path("/etc"),)},
        {"scratch": (Path("/etc"),)},
        {"fixture": Path("/etc")},
        {"home": Path("/etc")},
        {"plugins": (Path("/a.py"),)},
        {"env": {"PYTHONPATH": "/etc"}},
        {"env": {"npm_config_registry": "http://a.invalid"}},
    ],
    ids=str,
)
def test_what_a_file_asks_for_is_granted_only_by_the_users_own_settings(fields):
    asking = replace(plain := Settings(command=("server",)), **fields)
    without, lacking = granted(restored(stored(asking)), plain, ())
    assert (without, lacking[:2]) == (plain, "--")
    assert granted(restored(stored(asking)), asking, ()) == (asking, "")


@pytest.mark.parametrize("fields", [WITH_SECRETS[9], WITH_SECRETS[13], WITH_SECRETS[-1]], ids=str)
def test_a_database_a_url_or_a_probe_is_the_users_own_or_refused(fields):
    asking = replace(plain := Settings(command=("server",)), **fields)
    with pytest.raises(InputError, match="grants nothing"):
        granted(restored(stored(asking)), plain, ())
    assert granted(restored(stored(asking)), asking, ()) == (asking, "")


def test_a_variable_of_the_users_reaches_a_replay_only_if_it_is_passed_on(monkeypatch):
    monkeypatch.setenv("MY_OWN_NAME", SECRET)
    asking = replace(plain := Settings(command=("server",)), env={"KEY": SECRET})
    assert granted(restored(stored(asking)), plain, ())[0].env == {"KEY": "{secret}"}
    assert granted(restored(stored(asking)), asking, ())[0].env == {"KEY": SECRET}


def test_on_another_machine_the_current_folder_is_the_project(tmp_path, monkeypatch):
    gone = tmp_path / "gone"
    text = stored(Settings(command=("server",), project=gone, fixture=gone / "fixture"))
    monkeypatch.chdir(tmp_path)
    assert (restored(text).project, restored(text).fixture) == (tmp_path, tmp_path / "fixture")


@pytest.mark.parametrize("text", ["[]", "{}", '{"command": "a"}', '{"url": "a", "timeout": -1}'])
def test_damaged_settings_are_refused(text):
    with pytest.raises(InputError, match=r"finding\.json: settings"):
        restored(text)


@given(st.lists(st.sampled_from(["$", "{", "}", "A", "${A}", "$${A}"])).map("".join))
def test_literal_text_survives_expansion(text):
    assert expanded(literal(text)) == text
