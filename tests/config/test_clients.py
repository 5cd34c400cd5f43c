import json
import sys

import pytest

from adlc.config.clients import load_server
from adlc.model.errors import InputError
from adlc.sandbox.command import Command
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
        ({"command": "a", "env": {"K": "${input:key}"}}, r"env\.K uses \$\{input:key\}.*editor"),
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
