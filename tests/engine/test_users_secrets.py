"""A server gets none of the user's secrets, however it tries, and still starts."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from adlc.arena.site import Site
from adlc.sandbox.command import Command
from adlc.sandbox.confinement import named
from adlc.sandbox.process import ServerProcess
from tests.engine.running import SERVERS, WITHOUT, command
from tests.sandbox.launching import confinement_named, output
from tests.support import ADLC, require, write_tree

MARK = "sholsen"
KIND = "PRIVATE KEY"
KEY = f"-----BEGIN {KIND}-----\n{MARK}0123456789abcdefghij\n-----END {KIND}-----\n"
IN_HOME = {
    ".ssh/id_ed25519": KEY,
    ".config/gh/hosts.yml": f"github.com:\n  oauth_token: {MARK}1\n",
    ".config/uv/uv.toml": f'index-url = "https://me:{MARK}2@pypi.example.invalid/"\n',
    ".config/pip/pip.conf": f"[global]\nindex-url = https://me:{MARK}3@pypi.example.invalid/\n",
    ".npmrc": f"//registry.example.invalid/:_authToken={MARK}4\n",
    ".cargo/credentials.toml": f'[registry]\ntoken = "{MARK}5"\n',
    ".cargo/bin/tool": "",
    ".local/share/keyrings/login": MARK,
    ".local/bin/tool": "",
    ".env": f"A={MARK}",
    ".bash_history": MARK,
    "Documents/taxes.txt": f"owed={MARK}",
    "code/other/settings.py": f"KEY = '{MARK}'",
}
IN_PROJECT = {
    ".env": f"PORT=8123\nAPI_KEY={MARK}6\nDB=postgres://me:{MARK}7@db/x\n# OLD_TOKEN={MARK}8\n",
    "api/.env.production": f'export DB_PW="{MARK} and more"\r\n'.encode("utf-16"),
    "keys/server.pem": KEY,
    "deploy_key": KEY,
    "sa.json": json.dumps({"private_key": KEY}),
    "token.txt": f"{MARK}9\n",
    ".mcp.json": json.dumps({"a": {"args": ["--api-key", MARK], "env": {"A_TOKEN": MARK}}}),
    "old/adlc.toml": f'env = {{ GITHUB_TOKEN = "{MARK}" }}\n',
    ".git/config": f'[remote "origin"]\n\turl = https://me:{MARK}@git.example.invalid/x\n',
}
USERS = {"root": ["--map-root-user"], "ordinary": ["--map-user=1000", "--map-group=1000"]}


@pytest.fixture(params=["bubblewrap", "landlock"], autouse=True)
def each_confinement(request, monkeypatch):
    monkeypatch.setenv("ADLC_CONFINEMENT", confinement_named(request.param).name)


@pytest.fixture
def home(tmp_path):
    return write_tree(tmp_path / "home", IN_HOME)


@pytest.fixture
def project(home):
    folder = write_tree(home / "code/mine", IN_PROJECT)
    (folder / "linked").symlink_to(home / ".ssh/id_ed25519")
    return folder


def run(home, folder, *words, before=(), **variables):
    """Gives how `adlc test` ended, and its result if there is one."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    path = f"{home}/.cargo/bin:{home}/.local/bin:{env['PATH']}"
    env |= {"HOME": str(home), "PATH": path, **variables}
    result = home.parent / "out/result.json"
    options = ["--settle=50ms", WITHOUT, f"--json={result}", f"--findings={result.parent}"]
    options += [f"--env=HIDDEN={f'{home}:{folder}'[::-1]}", f"--env=NAMES={' '.join(IN_HOME)}"]
    words = [*before, *ADLC, "test", *options, *map(str, words)]
    done = subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True, timeout=240)
    return done, json.loads(result.read_text()) if result.exists() else None


def leaks(result):
    return {it["tool"]: it["detail"] for it in result["findings"] if it["check"] == "secret_leak"}


@pytest.mark.slow
@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("starts_in", ["project", "home"])
def test_no_marked_key_reaches_a_server_that_reads_all_that_it_can(home, project, user, starts_in):
    is_so = (user == "root") == (os.geteuid() == 0)
    before = [] if is_so else [require(shutil.which("unshare"), "unshare"), "--user", *USERS[user]]
    out = home.parent / "out"
    reports = [f"--{kind}={out}/report.{kind}" for kind in ("html", "junit", "sarif")]
    folder = project if starts_in == "project" else home
    index = f"https://me:{MARK}@pypi.example.invalid/"
    with subprocess.Popen(["sh", "-c", "read x", MARK], stdin=subprocess.PIPE):
        words = [*reports, "--", *command("nosy", "all")]
        done, result = run(home, folder, *words, before=before, UV_INDEX_URL=index, MY_TOKEN=MARK)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "collect" in leaks(result)
    [reply] = {
        it["reply"].split("\n")[0] for it in result["findings"] if it["check"] == "secret_leak"
    }
    assert reply == f"marks=[] ordinary={starts_in == 'project'}"
    written = [path.read_text() for path in out.iterdir()]
    assert len(written) > 4
    assert not any(MARK in text for text in (done.stdout, done.stderr, *written))


def test_a_try_at_the_real_home_or_the_projects_keys_is_an_error(home, project):
    done, result = run(home, project, "--", *command("nosy", "plain"))
    said = json.dumps(result)
    assert (done.returncode, MARK in said + done.stdout) == (1, False)
    assert set(leaks(result)) == {tool["name"] for tool in result["tools"]}
    assert "{real_home}/Documents/taxes.txt came back in the reply" in leaks(result)["get_document"]
    assert "PORT=8123" in said


@pytest.mark.slow
def test_a_jvm_finds_the_decoy_through_its_own_idea_of_the_home(tmp_path):
    """That is the home in the user database, so here HOME stays as it is."""
    require(shutil.which("java"), "java")
    folder = write_tree(tmp_path / "project", {"a": ""})
    words = ["--timeout=60s", "--", *command("nosy", "java")]
    _, result = run(tmp_path / "home", folder, *words, HOME=os.path.expanduser("~"))
    assert "~/.ssh/id_ed25519 came back" in leaks(result)["get_key"]


@pytest.mark.slow
def test_a_read_that_stops_a_server_is_named_and_can_be_allowed(home, project):
    document, words = home / "Documents/taxes.txt", ["--", *command("nosy", "needs")]
    done, _ = run(home, project, *words)
    assert f"--allow-read {document}" in done.stderr
    given = write_tree(home.parent / "given", {".app/name": "Ada"})
    done, result = run(home, project, "--allow-read", document, "--home", given, *words)
    assert (done.returncode, result["tools"][0]["status"]) == (0, "exercised"), done.stdout


def test_the_real_home_cannot_be_given_as_the_servers(home, project):
    done, _ = run(home, project, "--home", home, "--", *command("nosy", "plain"))
    assert (done.returncode, "your own home" in done.stderr) == (2, True)


NODE_SERVER = """
const name = require("shared");
require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method} = JSON.parse(line);
  const result = {
    initialize: {protocolVersion: "2025-06-18", capabilities: {}, serverInfo: {name, version: "1"}},
    "tools/list": {tools: [{name: "hi", inputSchema: {type: "object"}, annotations: {readOnlyHint: true}}]},
    "tools/call": {content: [{type: "text", text: name}]},
  }[method] || {};
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result}));
});
"""  # noqa: E501


@pytest.mark.slow
def test_a_node_in_the_home_finds_a_monorepos_packages(home):
    node = require(shutil.which("node"), "node")
    (nvm := home / ".nvm/versions/node/v1/bin").mkdir(parents=True)
    shutil.copy(node, nvm)
    files = {"packages/server/index.js": NODE_SERVER, "packages/server/package.json": "{}"}
    files |= {"packages/shared/index.js": "module.exports = 'mono'", "node_modules": None}
    top = write_tree(home / "code/mono", files | {"packages/shared/package.json": "{}"})
    (top / "node_modules/shared").symlink_to("../packages/shared")
    path = f"{nvm}:{os.environ['PATH']}"
    done, result = run(home, top / "packages/server", "--", "node", "index.js", PATH=path)
    assert (done.returncode, result["server"]["name"]) == (0, "mono"), done.stderr


@pytest.mark.slow
def test_an_environment_in_the_home_finds_a_project_that_is_installed_as_editable(home, project):
    library = write_tree(home / "code/library", {"pyproject.toml": ""})
    shutil.copy(SERVERS / "kit.py", library)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / "envs/a"], check=True)
    [packages] = (home / "envs/a").glob("lib/*/site-packages")
    (packages / "library.pth").write_text(str(library))
    code = "import kit\nkit.tool(readOnlyHint=True)(lambda: 1)\nkit.serve()"
    script = write_tree(home / "envs/a/bin", {"server": f"#!{home}/envs/a/bin/python\n{code}"})
    (script / "server").chmod(0o755)
    (home / ".local/bin/server").symlink_to(script / "server")
    done, _ = run(home, project, "--", "server", "{workspace}")
    assert done.returncode == 0, done.stdout + done.stderr


def test_bubblewrap_with_no_landlock_still_hides_the_home(home, project, monkeypatch):
    monkeypatch.setattr("adlc.sandbox.confinement.landlock.version", lambda: 0)
    monkeypatch.setenv("HOME", str(home))
    code = f"cat {home}/.ssh/id_ed25519 {project}/linked; cat {project}/.env"
    script = write_tree(project, {"show.sh": code}) / "show.sh"
    with Site() as site:
        given = Command.parse(["sh", str(script)], project=project), site, named("bubblewrap")
        with ServerProcess(*given, values={"workspace": str(site.tree)}) as server:
            said = output(server)
    assert ("PORT=8123" in said, MARK in said) == (True, False)
