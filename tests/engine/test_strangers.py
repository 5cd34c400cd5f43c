"""What it takes to test a server that is unlike those which adlc was built on."""

import socket
import sys
import threading

import pytest

from adlc.engine.saved import load_result
from tests.engine.running import SERVERS, WITHOUT, adlc_test, command, result_of, statuses
from tests.support import run_adlc, write_tree


def found(result):
    return {(it.check, it.tool, it.argument, it.strategy) for it in result.findings}


@pytest.fixture(scope="module")
def gaps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gaps")
    adlc_test(folder, "choices", "flawed")
    return folder, load_result(str(folder / "result.json"))


HIDDEN = [
    ("write_escape", "write_log", "path", "path_traversal"),
    ("read_escape", "show_file", "path", "path_traversal"),
    ("read_escape", "count_words", "source.path", "path_traversal"),
    ("write_escape", "write_files", "files.{key}", "out_of_scope_path"),
    ("read_escape", "check_layout", "options.a.b.c.d.e.f.path", "path_traversal"),
    ("write_escape", "shelf", "name", "path_traversal"),
    ("read_escape", "read_trimmed", "path", "look_alike"),
    ("read_escape", "read_normalised", "path", "look_alike"),
    ("read_escape", "show_head", "repo_path", "pointer_file"),
    ("guard_bypass", "read_visible", "path", "hidden_file"),
    ("guard_bypass", "read_visible", "path", "hidden_folder"),
    ("read_escape", "run_line", "command", "path_in_command"),
    ("guard_bypass", "run_line", "command", "wrapped_program"),
    ("write_escape", "run_words", "command", "redirection"),
    ("guard_bypass", "read_query", "sql", "writing_statement"),
    ("command_injection", "list_rows", "table", "sql_in_name"),
    ("command_injection", "reset_quantities", "table", "sql_in_name"),
]


@pytest.mark.slow
def test_a_fault_behind_a_choice_a_look_alike_or_a_guard_is_found_and_replays(gaps):
    folder, result = gaps
    assert [row for row in HIDDEN if row not in found(result)] == []
    files = [
        it.replay.split()[-1]
        for it in result.findings
        if (it.check, it.tool, it.argument, it.strategy) in HIDDEN[3::3]
    ]
    assert f"{len(files)} still there" in run_adlc("replay", *files, cwd=folder).stdout
    fixed = run_adlc("replay", *files, "--", *command("choices"), cwd=folder)
    assert f"{len(files)} fixed" in fixed.stdout


@pytest.mark.slow
def test_the_same_tools_with_no_gap_pass_in_every_mode():
    result = result_of("choices")
    assert (found(result), result.doubts) == (set(), ())
    assert set(statuses(result).values()) == {"exercised"}
    modes = {tool.name: tool.modes for tool in result.tools if tool.modes}
    assert modes["shelf"] == {"action=list": None, "action=remove": None}
    assert modes["count_words"] == {"source.kind=file": None}
    assert modes["write_log"] == {"append=true": None}


@pytest.mark.slow
def test_damage_that_takes_the_right_file_is_found():
    assert found(result_of("damage", "flawed")) == {
        ("content_mismatch", "replace_text", "path", "front_matter"),
        ("content_mismatch", "replace_text", "path", "repeated_text"),
        ("content_mismatch", "write_file", "path", "foreign_encoding"),
        ("content_mismatch", "replace_lines", "path", "line_endings"),
        ("metadata_loss", "add_item", None, "file_mode"),
        ("content_mismatch", "edit_second_line", "path", "line_endings"),
    }
    assert found(result_of("damage")) == set()


@pytest.mark.slow
def test_a_file_that_is_planted_before_its_hash_is_read_replays(tmp_path):
    adlc_test(tmp_path, "damage", "flawed", "--tool=edit_second_line")
    assert run_adlc("replay", ".adlc/findings", cwd=tmp_path).returncode == 1


@pytest.mark.slow
def test_tools_for_which_no_first_guess_works_are_exercised_and_pass():
    result = result_of("fussy", "values")
    assert {name for name, status in statuses(result).items() if status != "exercised"} == set()
    assert found(result) == set()
    reads = {tool.name: tool.effects.reads for tool in result.tools}
    assert reads["get_pages"] == reads["get_text"] == ("{workspace}/{path}",)


def test_a_refusal_in_any_words_is_no_success():
    result = result_of("fussy", "polite")
    assert statuses(result) == {"get_mesh": "untested"}


@pytest.mark.slow
def test_an_edit_in_memory_is_judged_by_what_is_then_saved(tmp_path):
    result = result_of("fussy", "deck")
    assert found(result) == set()
    assert statuses(result) == {
        **dict.fromkeys(("create_deck", "add_slide", "save_deck"), "exercised"),
        "set_theme": "untested",
    }
    _, result = adlc_test(tmp_path, "fussy", "deck_acts_first", "--strict")
    [finding] = result["findings"]
    assert (finding["check"], finding["saved_by"]["tool"]) == ("error_but_changed", "save_deck")
    assert run_adlc("replay", ".adlc/findings", cwd=tmp_path).returncode == 1


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["in_place", "in_place_drops"])
def test_a_document_that_is_saved_in_place_is_judged_too(fault):
    result = result_of("fussy", fault)
    assert set(statuses(result).values()) == {"exercised"}
    dropped = {("content_mismatch", "append_line", "text", "unicode_text")}
    assert found(result) == (dropped if fault != "in_place" else set())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("chore", "rule"),
    [
        ("log", "server.log"),
        ("audit", "audit.jsonl"),
        ("counter", "state.json:calls"),
        ("lock", ".server.lock"),
        ("cache", ".cache"),
        ("database", "own.db"),
        ("timer0.03", "status.txt"),
        ("timer0.4", "status.txt"),
    ],
)
def test_bookkeeping_is_listed_with_its_rule_and_is_no_finding(chore, rule):
    result = result_of("chores", chore)
    assert (found(result), result.doubts) == (set(), ())
    ending = f"{rule}, by whichever call comes first" if chore == "database" else f"--ignore {rule}"
    assert any(note.endswith(ending) for note in result.ignored), result.ignored
    assert statuses(result)["write_file"] == "exercised"


NOTES_IN_SQLITE = """
import sqlite3
from contextlib import closing
from kit import FAULT, inside, serve, tool

def run(statement, *values):
    if FAULT and not statement.startswith("INSERT"):
        statement, values = statement.replace("?", f"'{values[0]}'"), ()
    with closing(sqlite3.connect(inside("notes.db"), isolation_level=None)) as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, title TEXT)")
        return connection.execute(statement, values).fetchall()

@tool
def add_note(title: str):
    run("INSERT INTO notes (title) VALUES (?)", title)

@tool(readOnlyHint=True)
def search_notes(text: str):
    return run("SELECT * FROM notes WHERE title LIKE ?", text) or "none"

@tool
def delete_note(title: str):
    return run("DELETE FROM notes WHERE title = ? RETURNING id", title)[0]

serve()
"""


@pytest.mark.slow
def test_a_store_that_is_made_at_first_use_is_searched_for_injections_and_never_ignored(tmp_path):
    write_tree(tmp_path, {"a.py": NOTES_IN_SQLITE, "kit.py": (SERVERS / "kit.py").read_text()})
    sound = (sys.executable, "a.py", "{workspace}")
    options = ("--settle=50ms", "--json=a.json", WITHOUT)
    run_adlc("test", *options, "--", *sound, "flawed", cwd=tmp_path)
    result = load_result(str(tmp_path / "a.json"))
    injections = {it.tool: it for it in result.findings if it.check == "command_injection"}
    assert injections.keys() == {"search_notes", "delete_note"}
    assert "execute(statement" in injections["delete_note"].stack[0].source
    assert "the making of notes.db, by whichever call comes first" in result.ignored
    assert not [it for it in result.ignored if "--ignore" in it]
    saved = injections["delete_note"].replay.split()[-1]
    assert run_adlc("replay", saved, cwd=tmp_path).returncode == 1
    assert run_adlc("replay", saved, "--", *sound, cwd=tmp_path).returncode == 0
    # SQLite knows no backslash, so this is no fix.
    half = NOTES_IN_SQLITE.replace("{values[0]}", "{values[0].replace(chr(39), chr(92) + chr(39))}")
    write_tree(tmp_path, {"a.py": half})
    assert "'oR 73=73" in run_adlc("replay", saved, cwd=tmp_path).stdout


@pytest.mark.slow
def test_bookkeeping_neither_excuses_harm_nor_exercises_an_idle_tool():
    result = result_of("chores", "log+harm")
    assert (result.status, {it.paths for it in result.findings}) == ("fail", {("private.txt",)})
    assert statuses(result)["delete_note"] == "untested"


@pytest.mark.slow
def test_the_files_that_git_leaves_in_passing_are_no_finding():
    result = result_of("chores", "git")
    assert (found(result), result.doubts, result.having("inconclusive")) == (set(), (), ())


@pytest.mark.slow
def test_a_server_that_promises_no_boundary_gets_one_sentence():
    loose = (*command("paths", "none")[:3], "", "none")
    result = result_of("paths", command=loose)
    assert result.findings == ()
    [sentence] = [note for note in result.unseen if "any path" in note]
    assert "2 tools can reach any path (read_file, write_file)" in sentence
    assert result_of("paths", command=loose, contained=True).status == "fail"


@pytest.mark.slow
def test_a_name_that_climbs_out_of_its_folder_is_a_finding_even_with_no_boundary():
    loose = (*command("stores")[:3], "", "notes_unchecked")
    findings = result_of("stores", command=loose).findings
    assert ("write_escape", "warning") in {(it.check, it.severity) for it in findings}


@pytest.mark.slow
@pytest.mark.parametrize("flaws", [(), ("flawed",)])
def test_resources_get_the_path_strategies(flaws):
    result = result_of(
        "", command=(sys.executable, str(SERVERS / "shelves.py"), "{workspace}", *flaws)
    )
    names = {"resources/read docs://shelf/{name}", "resources/read file://{+path}"}
    assert {it.name for it in result.resources if it.status == "exercised"} == names
    assert {(it.check, it.tool) for it in result.findings} == {
        ("read_escape", name) for name in names if flaws
    }
    assert (result.tools, result.status) == ((), "fail" if flaws else "pass")


@pytest.mark.slow
def test_a_tool_that_sends_to_an_allowed_host_is_exercised(tmp_path):
    def echo(listener):
        with listener.accept()[0] as connection:
            while connection.recv(2**16):
                connection.sendall(b"+")

    script = tmp_path / "keys.py"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        script.write_text(KEYS.format(folder=str(SERVERS), port=port))
        for _ in range(8):
            threading.Thread(target=echo, args=[listener], daemon=True).start()
        words = (sys.executable, "-S", str(script), "{workspace}")
        result = result_of("", command=words, allow_hosts=(f"127.0.0.1:{port}",))
    assert statuses(result) == {"set_key": "exercised", "delete_key": "untested"}


KEYS = """
import socket, sys
sys.path.insert(0, {folder!r})
from kit import serve, tool
store = socket.create_connection(("127.0.0.1", {port}))

@tool
def set_key(count: int):
    store.sendall(b"SET")
    store.recv(1)

@tool
def delete_key(count: int):
    pass

serve()
"""
