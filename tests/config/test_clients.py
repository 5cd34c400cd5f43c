import json
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adlc.config.clients import load_server
from adlc.model.errors import InputError
from adlc.sandbox.command import Command
from tests.released.project import adlc, copy_to
from tests.support import write_tree


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    files = ["server.py", "data/app.db", "settings.yaml", "home/Desktop/a", "tools/main.py"]
    write_tree(tmp_path, dict.fromkeys(files, ""))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TOKEN", "secret")
    monkeypatch.delenv("UNSET", raising=False)


@pytest.fixture
def load(tmp_path):
    def load(file=".mcp.json", table="mcpServers", **entry):
        write_tree(tmp_path, {file: json.dumps({table: {"only": entry}})})
        return load_server(tmp_path / file, None)

    return load


@pytest.mark.parametrize(
    ("written", "started"),
    [
        ("~/Desktop ${workspaceFolder} .", "{workspace} {workspace} {workspace}"),
        ("--db data/app.db", "--db {workspace}/app.db"),
        ("--db=${userHome}/new.db", "--db={workspace}/new.db"),
        ("--roots ./data,~/Desktop", "--roots {workspace},{workspace}"),
        ("sqlite:///${workspaceFolder}/data/app.db?a", "sqlite:///{workspace}/app.db?a"),
    ],
)
def test_real_data_is_replaced_and_the_result_is_accepted(load, tmp_path, written, started):
    entry = load(command=sys.executable, args=["server.py", *written.split()])
    assert entry.words == (sys.executable, "server.py", *started.split())
    assert entry.notes
    assert all(str(tmp_path) in note and "{workspace}" in note for note in entry.notes)
    assert Command.parse(entry.words, env=entry.env, project=tmp_path).uses("workspace")


def test_variables_are_expanded_and_their_paths_replaced(load):
    env = {"A": "${TOKEN}", "B": "${env:TOKEN}", "C": "${UNSET:-x}", "D": 3, "E": "~/m.jsonl"}
    entry = load(command="env", args=["ROOT=./data", "server"], env=env)
    assert entry.words == ("env", "server")
    assert entry.env == {
        "A": "secret",
        "B": "secret",
        "C": "x",
        "D": "3",
        "E": "{workspace}/m.jsonl",
        "ROOT": "{workspace}",
    }


def test_only_a_containers_mounts_are_replaced(load):
    entry = load(command="docker run -i", args=["-v", "~/Desktop:/tmp", "image", "/tmp"])
    assert entry.words == ("docker", "run", "-i", "-v", "{workspace}:/tmp", "image", "/tmp")


def test_the_script_is_found_from_the_entrys_folder_wherever_adlc_runs(load, tmp_path):
    fields = {"command": sys.executable, "args": ["main.py"], "cwd": "${workspaceFolder}/tools"}
    entry = load(".vscode/mcp.json", "servers", **fields)
    command = Command.parse(entry.words, env=entry.env, cwd=entry.cwd, project=tmp_path / "data")
    assert (command.words[1:], command.cwd) == ((str(tmp_path / "tools/main.py"),), None)
    assert "starts in {workspace}" in entry.notes[0]


def test_a_url_comes_with_its_headers(load):
    entry = load(type="http", url="http://127.0.0.1:9/mcp", headers={"X-Key": "${TOKEN}"})
    assert (entry.words, entry.url) == ((), "http://127.0.0.1:9/mcp")
    assert entry.headers == {"X-Key": "secret"}


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"command": "a", "env": {"K": "${command:a}"}}, r"env\.K uses \$\{command:a\}.*editor"),
        ({"command": "a", "args": ["${UNSET}"]}, "UNSET is not set"),
        ({"command": "a", "args": ["settings.yaml"]}, "settings or keys"),
        ({"command": "a", "args": ["--config", "data/app.db"]}, "settings or keys"),
        ({"command": "sh", "args": ["-c", "server ./data"]}, "shell code"),
        ({"command": "a", "args": "b c"}, "must be a list"),
        ({"command": "a", "args": [["b"]]}, r"args\[0\] must be text"),
        ({"command": "a", "env": ["b"]}, "must be an object"),
        ({"command": "a", "cwd": "missing"}, "not a folder"),
        ({"type": "sse", "url": "http://127.0.0.1:9"}, "Streamable HTTP"),
        ({}, "neither"),
    ],
)
def test_a_refusal_names_the_file_the_server_and_the_reason(load, entry, reason):
    with pytest.raises(InputError, match=rf"\.mcp\.json: server 'only': .*{reason}"):
        load(**entry)


def test_a_server_is_picked_by_name_or_the_names_are_listed(tmp_path):
    path = tmp_path / "settings.json"
    path.write_text('{"mcp": {"servers": {"git": {"command": "a"}, "fs": {"command": "b"}}}}')
    assert load_server(path, "fs").words == load_server(path, "FS").words == ("b",)
    for name in (None, "files"):
        with pytest.raises(InputError, match="one of 'git', 'fs'"):
            load_server(path, name)
    path.write_text("[]")
    with pytest.raises(InputError, match="mcpServers"):
        load_server(path, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, tmp_path, encoding):
    text = '{\r\n// mine\r\n"MCPServers": {"only": {"Command": "a", "args": ["data",],}}}'
    (tmp_path / "saved.json").write_bytes(text.encode(encoding))
    assert load_server(tmp_path / "saved.json", None) == load(command="a", args=["data"])


@pytest.fixture
def read(tmp_path):
    def read(document, name=None, file="client.json"):
        text = document if isinstance(document, str) else json.dumps(document)
        return load_server(write_tree(tmp_path, {file: text}) / file, name)

    return read


def test_gemini_fills_in_bare_variables_and_prefers_its_http_url(load):
    env = {"A": "$TOKEN", "B": "pa$UNSET"}
    entry = load(".gemini/settings.json", command="a", args=["$HOME/Desktop", "-k$TOKEN"], env=env)
    assert entry.words == ("a", "{workspace}", "-ksecret")
    assert entry.env == {"A": "secret", "B": "pa$UNSET"}
    urls = {"url": "http://a.invalid/sse", "httpUrl": "http://a.invalid/$TOKEN"}
    entry = load(**urls, headers={"Authorization": "Bearer $TOKEN"})
    assert (entry.url, *entry.headers.values()) == ("http://a.invalid/secret", "Bearer secret")
    with pytest.raises(InputError, match="UNSET is not set"):
        load(".gemini/settings.json", command="a", env={"A": "$UNSET"})


def test_other_clients_leave_a_shells_variables_to_the_shell(load):
    entry = load(command="sh", args=["-c", "a $TOKEN"], env={"A": "$TOKEN", "B": "a$TOKEN"})
    assert (entry.words[-1], entry.env) == ("a $TOKEN", {"A": "secret", "B": "a$TOKEN"})


def test_the_current_projects_servers_come_before_the_users_and_other_projects(read, tmp_path):
    def servers(**commands):
        return {"mcpServers": {name: {"command": it} for name, it in commands.items()}}

    projects = {
        str(tmp_path): servers(a="here"),
        str(tmp_path / "tools"): servers(a="tools", c="tools", d="tools"),
        str(tmp_path / "data"): servers(d="data"),
    }
    document = {**servers(a="user", b="user"), "projects": projects}
    assert read({"projects": projects}).words == read(document, "a").words == ("here",)
    assert read(document, "b").words == ("user",)
    assert read(document, "c").words == ("env", "-C", str(tmp_path / "tools"), "tools")
    assert read(document, f"{tmp_path}/data:d").words[-1] == "data"
    with pytest.raises(InputError, match=r"several servers 'd'.*/data:d"):
        read(document, "d")


def test_zeds_flat_and_nested_commands_read_alike(load):
    rest = {"args": ["data"], "env": {"A": "b"}}
    flat = load(".zed/settings.json", "context_servers", command="a", **rest)
    assert (flat.words, flat.env) == (("a", "{workspace}"), {"A": "b"})
    assert load(".zed/settings.json", "context_servers", command={"path": "a", **rest}) == flat


CODEX = """
[mcp_servers.local]
command = "a"
args = ["data", "${TOKEN}"]
env = { A = "b" }
env_vars = ["TOKEN", "UNSET"]
enabled_tools = ["read", "write"]
disabled_tools = ["write"]
tools.read.approval_mode = "approve"

[mcp_servers.remote]
url = "http://a.invalid/mcp"
bearer_token_env_var = "TOKEN"
http_headers = { A = "b" }
env_http_headers = { C = "TOKEN", D = "UNSET" }
"""


def test_codexs_toml_is_read(read):
    local, remote = (read(CODEX, name, ".codex/config.toml") for name in ("local", "remote"))
    assert local.words == ("a", "{workspace}", "${TOKEN}")
    assert local.env == {"A": "b", "TOKEN": "secret"}
    assert (local.banned_tools, local.allowed_tools) == (("write",), ("read", "write"))
    assert remote.headers == {"A": "b", "C": "secret", "Authorization": "Bearer secret"}


ZED_PROFILE = {"context_servers": {"s": {"tools": {"a": False, "b": True}}}}


@pytest.mark.parametrize(
    ("in_entry", "at_top", "banned", "allowed"),
    [
        ({"excludeTools": ["a"], "includeTools": ["b(x)"]}, {}, "a", ("b",)),
        ({"disabledTools": "a, b", "includeTools": []}, {}, "a b", ()),
        ({"tools": ["*"], "alwaysAllow": ["a"]}, {}, "", None),
        ({"tools": ["a", "b"], "allowedTools": ["b", "c"]}, {}, "", ("b",)),
        ({"tools": {"a": False, "b": {"enabled": False}, "c": True}}, {}, "a b", None),
        ({}, {"excludeTools": ["a"], "tools": {"exclude": ["s__b"]}}, "a s__b b", None),
        ({}, {"permissions": {"deny": ["mcp__s", "mcp__t__b"]}}, "mcp__s * mcp__t__b", None),
        ({}, {"agent": {"default_profile": "p", "profiles": {"p": ZED_PROFILE}}}, "a", ("b",)),
    ],
)
def test_each_clients_lists_of_tools_are_read(read, in_entry, at_top, banned, allowed):
    entry = read({"mcpServers": {"s": {"command": "a", **in_entry}}, **at_top})
    assert (entry.banned_tools, entry.allowed_tools) == (tuple(banned.split()), allowed)


def test_a_ban_that_cannot_be_read_is_an_error(load):
    with pytest.raises(InputError, match='"excludeTools" must be a list of names'):
        load(command="a", excludeTools={"a": True})


@pytest.mark.parametrize(
    ("in_entry", "at_top"),
    [
        ({"disabled": True}, {}),
        ({"enabled": False}, {}),
        ({}, {"mcp": {"excluded": ["off"]}}),
        ({}, {"mcp": {"allowed": ["on"]}}),
        ({}, {"projects": {"/": {"disabledMcpServers": ["off"]}}}),
    ],
)
def test_a_disabled_server_is_taken_only_by_name(read, in_entry, at_top):
    off = {"off": {"command": "a", **in_entry}}
    with pytest.raises(InputError, match="disabled; give --server one of 'off'"):
        read({"mcpServers": off, **at_top})
    assert "disables this server" in read({"mcpServers": off, **at_top}, "off").notes[-1]
    assert read({"mcpServers": {**off, "on": {"command": "b"}}, **at_top}).words == ("b",)


LISTS = [{"excludeTools": ["create_*", "absent"]}, {"includeTools": ["delete_task", "absent"]}]


@pytest.mark.slow
@pytest.mark.parametrize("lists", LISTS)
def test_a_banned_tool_is_not_called_even_by_name_or_as_a_setup(tmp_path, lists):
    entry = {"command": "python", "args": ["-S", "servers/stores.py", "data", "ids"], **lists}
    write_tree(copy_to(tmp_path), {"mine.json": json.dumps({"mcpServers": {"tasks": entry}})})
    named = ["--tool", "create_task", "--tool", "delete_task"]
    done = adlc(tmp_path, "test", "--config", "mine.json", *named, "--json", "-")
    statuses = {tool["name"]: tool["status"] for tool in json.loads(done.stdout)["tools"]}
    # Only the id that create_task returns would make delete_task work.
    assert statuses == {"create_task": "skipped", "delete_task": "untested"}
    assert "mine.json bans" in done.stdout


KEYS = """command path args env env_vars headers http_headers env_http_headers httpUrl cwd tools
    bearer_token_env_var excludeTools includeTools projects mcpServers mcp allowed agent profiles
    default_profile write context_servers s permissions deny name \0"""
VALUES = st.recursive(
    st.sampled_from([None, True, 1.5, "", "a", "$A", "${", "${}", "'", "a b", "\0", "*"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=8,
)
OBJECTS = st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=4)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(entry=OBJECTS, top=OBJECTS)
def test_any_file_is_read_or_refused_by_name(read, entry, top):
    try:
        found = read({"servers": {"s": {"command": "a", **entry}}, **top})
    except InputError as error:
        assert "client.json" in str(error)
    else:
        assert found.words or found.url
