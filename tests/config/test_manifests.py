"""`--config` with the files in which a server describes itself, and with a client's inputs."""

import json
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adlc.config.clients import load_server
from adlc.model.errors import InputError
from adlc.sandbox.command import Command
from tests.safety.running import adlc, server
from tests.support import write_tree

BUNDLE = {
    "manifest_version": "0.3",
    "name": "notes",
    "server": {
        "type": "python",
        "entry_point": "server.py",
        "mcp_config": {
            "command": sys.executable,
            "args": ["${__dirname}/server.py", "${user_config.roots}", "-l", "${user_config.log}"],
            "env": {"KEY": "${user_config.key}", "OWN": "${__dirname}/settings.yaml"},
            "platform_overrides": {sys.platform: {"env": {"SAFE": "${user_config.safe}"}}},
        },
    },
    "user_config": {
        "roots": {"type": "directory", "multiple": True, "default": ["${HOME}/Desktop"]},
        "key": {"type": "string", "sensitive": True},
        "safe": {"type": "boolean", "default": True},
        "log": {"type": "string"},
    },
}
PACKAGE = {
    "registryType": "npm",
    "identifier": "@acme/notes",
    "version": "1.2.3",
    "transport": {"type": "stdio"},
    "packageArguments": [
        {"type": "positional", "valueHint": "root", "format": "filepath", "isRequired": True},
        {"type": "named", "name": "--quiet"},
        {"type": "named", "name": "--team", "description": "optional"},
        {"type": "named", "name": "--at", "value": "{r}-1", "variables": {"r": {"default": "eu"}}},
    ],
    "environmentVariables": [
        {"name": "NOTES_KEY", "isRequired": True, "isSecret": True},
        {"name": "NOTES_PROXY"},
    ],
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(file, document, **given):
        write_tree(tmp_path, {file: json.dumps(document)})
        return load_server(tmp_path / file, given=given)

    return load


def test_a_bundles_own_files_stay_and_its_options_are_filled_in(load, tmp_path):
    write_tree(tmp_path, {"notes/server.py": "", "notes/settings.yaml": ""})
    entry = load("notes/manifest.json", BUNDLE)
    command = Command.parse(entry.words, env=entry.env, project=tmp_path)
    assert command.words[1:] == (f"{tmp_path}/notes/server.py", "{workspace}")
    own = f"{tmp_path}/notes/settings.yaml"
    assert command.env == {"KEY": "{secret}", "OWN": own, "SAFE": "true"}


def test_a_bundle_beside_the_current_folder_starts(tmp_path):
    write_tree(tmp_path, {"notes/manifest.json": json.dumps(BUNDLE), "here": None})
    server(tmp_path / "notes", "tool(lambda: 1)")
    done = adlc(tmp_path / "here", "init", "--config", "../notes/manifest.json")
    assert "1 tool" in done.stdout, done.stderr


def test_a_registrys_package_is_started_by_its_launcher(load):
    remote = {"type": "streamable-http", "url": "https://notes.invalid/mcp"}
    entry = load(
        "server.json", {"packages": [{"registryType": "oci"}, PACKAGE], "remotes": [remote]}
    )
    assert " ".join(entry.words) == "npx -y @acme/notes@1.2.3 {workspace} --quiet --at eu-1"
    assert (entry.env, entry.url) == ({"NOTES_KEY": "{secret}"}, None)


def test_a_package_may_serve_http_on_a_port_that_it_is_given(load):
    package = {"registryType": "pypi", "identifier": "notes", "version": "2"}
    package["transport"] = {"type": "streamable-http", "url": "http://localhost:{PORT}/mcp"}
    package["environmentVariables"] = [{"name": "PORT", "default": "8080"}]
    assert load("server.json", {"packages": [package]}).url == "http://localhost:8080/mcp"
    entry = load("server.json", {"packages": [package]}, PORT="{port}")
    assert (entry.words, entry.url) == (("uvx", "notes==2"), "http://localhost:{port}/mcp")


def test_a_remote_is_used_if_there_is_no_package(load):
    header = {
        "name": "Authorization",
        "value": "Bearer {t}",
        "variables": {"t": {"isSecret": True}},
    }
    remote = {"type": "streamable-http", "url": "https://notes.invalid/mcp", "headers": [header]}
    entry = load("server.json", {"remotes": [remote]})
    assert (entry.url, entry.headers) == (remote["url"], {"Authorization": "Bearer {secret}"})


@pytest.mark.parametrize("file", [".mcp.json", ".claude-plugin/plugin.json"])
def test_a_plugin_is_read_from_either_of_its_files(load, tmp_path, file):
    env = {"DATA": "${CLAUDE_PLUGIN_DATA}/db", "TEAM": "${user_config.team}"}
    files = {
        ".mcp.json": {"notes": {"command": "${CLAUDE_PLUGIN_ROOT}/run", "env": env}},
        ".claude-plugin/plugin.json": {"name": "n", "userConfig": {"team": {"default": "a"}}},
    }
    write_tree(tmp_path, {name: json.dumps(it) for name, it in files.items()})
    entry = load(file, files[file])
    assert (entry.words, entry.env) == (("{project}/run",), {"DATA": "{workspace}/db", "TEAM": "a"})


def test_an_extension_gets_its_path_and_its_settings(load):
    entry = {"command": "node", "args": ["${extensionPath}${/}a.js"], "cwd": "${extensionPath}"}
    setting = {"name": "Key", "envVar": "NOTES_LOGIN", "sensitive": True}
    found = load("gemini-extension.json", {"mcpServers": {"a": entry}, "settings": [setting]})
    assert (found.words, found.cwd) == (("node", "{project}/a.js"), None)
    assert found.env == {"NOTES_LOGIN": "{secret}"}


def test_an_input_with_no_default_names_the_option_that_gives_it(load):
    entry = {"command": "a", "args": ["${input:org-name}", "${input:tier}", "${input:pat}"]}
    inputs = [
        {"id": "org-name"},
        {"id": "tier", "options": ["free"]},
        {"id": "pat", "password": True},
    ]
    document = {"servers": {"a": entry}, "inputs": inputs}
    with pytest.raises(InputError, match="Add --env ORG_NAME=VALUE"):
        load("mcp.json", document)
    assert load("mcp.json", document, ORG_NAME="acme").words == ("a", "acme", "free", "{secret}")


def test_a_default_that_is_real_data_is_replaced_too(load, tmp_path):
    entry = {"command": "a", "args": ["${input:notes}"]}
    document = {"servers": {"a": entry}, "inputs": [{"id": "notes", "default": str(tmp_path)}]}
    assert load("mcp.json", document).words == ("a", "{workspace}")


@pytest.mark.parametrize(
    ("file", "document", "message"),
    [
        ("a.mcpb", {}, "Unzip it"),
        ("server.json", {"packages": [{"registryType": "oci"}]}, "npm and PyPI, and this has oci"),
    ],
)
def test_what_cannot_be_started_says_why(load, file, document, message):
    with pytest.raises(InputError, match=message):
        load(file, document)


def damaged(value, draw):
    """With some of its parts replaced by values of other types."""
    if draw(st.integers(0, 24)) == 24:
        return draw(st.sampled_from([None, 1, True, "x", [], [1], {}, {"a": None}]))
    if isinstance(value, dict):
        return {key: damaged(it, draw) for key, it in value.items()}
    return [damaged(it, draw) for it in value] if isinstance(value, list) else value


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.sampled_from([BUNDLE, {"packages": [PACKAGE]}]), st.data())
def test_a_damaged_manifest_gives_a_server_or_an_input_error(load, document, data):
    try:
        entry = load("file.json", damaged(document, data.draw))
    except InputError as error:
        assert "file.json" in str(error)
    else:
        assert entry.words or entry.url
