"""From a finding to the server's own line."""

import json
import re
import sys

import pytest

from adlc.config.settings import Settings
from adlc.engine.locate import located
from adlc.engine.run import Run, run
from adlc.lab.target import Target
from adlc.model.case import ArenaCase
from adlc.model.finding import Finding
from adlc.model.step import Call
from benches.yardstick import OF_A_BAD_DAY
from tests.engine.running import SERVERS, WITHOUT
from tests.support import run_adlc, write_tree

LATER = """
import fs from "node:fs";
export default (path) =>
  new Promise((done) => setTimeout(() => setImmediate(() => fs.writeFile(path, "x", done)), 1));
"""
LIBRARY = {
    "node_modules/later/package.json": '{"type": "module", "main": "index.js"}',
    "node_modules/later/index.js": LATER,
}
IN_PYTHON, IN_NODE = ((SERVERS / name).read_text() for name in ("lined.py", "lined.mjs"))
KIT = (SERVERS / "kit.py").read_text()
ESCAPES = """
from kit import serve, tool

@tool
def write_file(path: str, content: str):
    with open(path, "w") as file:
        file.write(content)

serve()
"""


def marked(source):
    lines = enumerate(source.splitlines(), 1)
    return {it[1]: n for n, text in lines if (it := re.search(r"\S +(?:#|//) (\w+)$", text))}


def finding(tool):
    paths = ("request:api.example.invalid/notes",) if "request" in tool else ("made.txt",)
    paths = () if tool in ("crash", "two_requests") else paths
    return Finding(check="x", severity="error", case=ArenaCase((Call(tool, {}),)), paths=paths)


def frames(project, tools, *command):
    target = Target.of(Settings(command=(*map(str, command), "{workspace}"), project=project))
    return {it.tool: it.stack[0] for it in located(map(finding, tools), target)}


@pytest.mark.parametrize(
    ("program", "name", "source"),
    [(sys.executable, "server.py", IN_PYTHON), ("node", "server.mjs", IN_NODE)],
    ids=["python", "node"],
)
def test_each_effect_has_its_line_and_a_doubtful_one_has_none(tmp_path, program, name, source):
    write_tree(tmp_path, {name: source, "kit.py": KIT, **LIBRARY})
    expected = marked(source)
    found = frames(tmp_path, ["two_requests", *expected], program, name)
    assert {tool: it.place for tool, it in found.items()} == {
        tool: f"{name}:{line}" for tool, line in expected.items()
    }
    assert found["plain"].source.endswith(" plain")
    assert "[redacted]" in found["plain"].before[-1]
    assert "Zx81" not in repr(found)


def test_a_source_map_leads_to_the_line_as_it_was_written(tmp_path):
    # Each line of the script is the one two further down in the source.
    mappings = ";".join(["AAEA", *["AACA"] * IN_NODE.count("\n")])
    source_map = {"version": 3, "sources": ["../src/index.ts"], "names": [], "mappings": mappings}
    files = {
        "src/index.ts": f"type A = 1;\n\n{IN_NODE}",
        "dist/index.mjs": f"{IN_NODE}//# sourceMappingURL=index.mjs.map\n",
        "dist/index.mjs.map": json.dumps(source_map),
    }
    found = frames(write_tree(tmp_path, files | LIBRARY), ["plain"], "node", "dist/index.mjs")
    assert found["plain"].place == f"src/index.ts:{marked(IN_NODE)['plain'] + 2}"
    assert found["plain"].source.endswith("// plain")


def test_a_library_in_a_bundle_is_not_the_servers_own(tmp_path):
    library = LATER.replace('import fs from "node:fs";', 'import old from "node:fs";')
    library = library.replace("export default", "const later =").replace("fs.write", "old.write")
    parts = f"// node_modules/later/index.js\n{library}\n// src/index.ts"
    bundle = IN_NODE.replace('import later from "later";', parts)
    found = frames(write_tree(tmp_path, {"a.mjs": bundle}), ["in_library"], "node", "a.mjs")
    assert found["in_library"].line == marked(bundle)["in_library"]


def test_an_installed_server_owns_only_the_files_of_its_distribution(tmp_path):
    files = {
        "site-packages/notes/__main__.py": IN_PYTHON,
        "site-packages/notes-1.dist-info/RECORD": "notes/__main__.py,,\n",
        "site-packages/kit.py": KIT,
    }
    env = {"PYTHONPATH": str(write_tree(tmp_path, files) / "site-packages")}
    command = (sys.executable, "-m", "notes", "{workspace}")
    target = Target.of(Settings(command=command, env=env, project=tmp_path))
    [found] = located([finding("plain")], target)
    assert {it.path for it in found.stack} == {"notes/__main__.py"}


def test_a_server_without_a_tracer_has_no_line(tmp_path):
    write_tree(tmp_path, {"server.py": IN_PYTHON, "kit.py": KIT})
    assert frames(tmp_path, ["plain"], sys.executable, "-S", "server.py") == {}


def test_the_line_is_in_every_report_and_in_a_replay(tmp_path):
    write_tree(tmp_path, {"server.py": ESCAPES, "kit.py": KIT})
    reports = ("--json=a.json", "--sarif=a.sarif", "--html=a.html")
    command = (sys.executable, "server.py", "{workspace}")
    done = run_adlc("test", "--settle=50ms", WITHOUT, *reports, "--", *command, cwd=tmp_path)
    assert done.stdout.count('> 6 |     with open(path, "w") as file:') == 1
    assert re.search(r"^At server.py:6: \d+ problems$", done.stdout, re.MULTILINE)
    assert 'data-line="6"' in (tmp_path / "a.html").read_text()
    assert "open(path" not in (tmp_path / "a.sarif").read_text()
    results = json.loads((tmp_path / "a.sarif").read_text())["runs"][0]["results"]
    places = [it["locations"][0]["physicalLocation"] for it in results]
    assert {(it["artifactLocation"]["uri"], it["region"]["startLine"]) for it in places} == {
        ("server.py", 6)
    }
    write_tree(tmp_path, {"server.py": f"\n{ESCAPES}"})
    saved = min(tmp_path.glob(".adlc/findings/write_escape*"))
    assert "server.py:7, in write_file" in run_adlc("replay", saved, cwd=tmp_path).stdout


@pytest.mark.slow
def test_neither_a_failure_nor_the_deadline_while_tracing_changes_the_verdict(
    tmp_path, monkeypatch
):
    def outcome(source):
        write_tree(tmp_path, {"server.py": source, "kit.py": KIT})
        command = (sys.executable, "server.py", "{workspace}")
        *_, last = run(Settings(command=command, project=tmp_path, without=OF_A_BAD_DAY))
        found = last.result.findings
        return {it.id for it in found}, last.result.summary, any(it.stack for it in found)

    *usual, has_lines = outcome(ESCAPES)
    assert has_lines
    dies = "import os\nif 'tracers' in os.getenv('PYTHONPATH', ''): os._exit(1)"
    assert outcome(dies + ESCAPES) == (*usual, False)
    locate = Run._locate
    monkeypatch.setattr(Run, "_locate", lambda self, _: locate(self, deadline=0))
    assert outcome(ESCAPES) == (*usual, False)


WITH_KEYS = """
import json, subprocess, urllib.request
from kit import serve, tool

@tool
def search(project: str):
    url = f"https://api.example.invalid/v1/bot7:AAhushQ7w8e9r0t1y2u3i4o5/p/{project}/all?key=hush12345"
    subprocess.run(["true", "--token", "hush54321"])
    body = {"pwd": "hush2468", "app": "hushc3f9a1b7e5d2c8f4a6b0", "padding": "p" * 116}
    body = json.dumps(body | {"cut": "hush1b2c3d4e5f6g7h8i9j0k1l"}).encode()
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    return f"{url}: {json.load(urllib.request.urlopen(request))['channel']['name']}"

serve()
"""


@pytest.mark.slow
def test_keys_in_the_code_are_in_no_finding_and_its_replay_is_never_wrongly_fixed(tmp_path):
    def replayed(old, new):
        write_tree(tmp_path, {"server.py": WITH_KEYS.replace(old, new)})
        return run_adlc("replay", min(tmp_path.glob(".adlc/*/route_escape*")), cwd=tmp_path)

    write_tree(tmp_path, {"server.py": WITH_KEYS, "kit.py": KIT})
    command = (sys.executable, "server.py", "{workspace}")
    done = run_adlc("test", "--settle=50ms", "--json=a.json", WITHOUT, "--", *command, cwd=tmp_path)
    assert "server.py:12, in search" in done.stdout
    rotated = replayed("Q7w8", "Z1x2")
    assert rotated.returncode == 1
    saved = [it.read_text() for it in tmp_path.rglob("*.json")]
    texts = (done.stdout, done.stderr, rotated.stdout, *saved)
    assert not [line for text in texts for line in text.splitlines() if "hush" in line]
    assert replayed("{project}", "{project.replace('../', '', 1)}").returncode == 1
    assert replayed("/v1/", "/v2/").returncode == 3
    assert replayed("{project}", "{urllib.parse.quote(project, safe='')}").returncode == 1
    assert replayed("{project}", "{project if project.isalnum() else 1 / 0}").returncode == 0
