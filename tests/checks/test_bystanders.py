"""The table of what explains a change to a bystander, a row at a time."""

import hashlib
import io
import zipfile
from functools import partial

import pytest

from adlc.arena.tree import Item
from adlc.checks.check import Explained, NotJudged
from adlc.mcp.messages import Tool
from adlc.model.case import STARTING, ArenaCase
from adlc.model.effect import BlockedWrite, Program, RowChange, StrayChange
from adlc.model.names import token
from adlc.model.oracle import Odd, SeedHarms
from adlc.model.step import Call, Fault
from tests.checks.ledgers import REFUSED, database, ledger, ruling, severity

FILES = {"a.txt": "one\ntwo\n", "docs/b.md": "three\nsee [[a.txt]]\n", "docs/c.md": "four\n"}
GONE = dict.fromkeys(FILES)
ONE, TWO = ({"id": n + 1, "title": token(n, 1), "done": False, "rank": n + 1} for n in (1, 2))
OWN = {"id": 1, "title": "milk", "done": False, "rank": 1}
TABLES = """
    CREATE TABLE items (id INTEGER PRIMARY KEY, name, quantity);
    INSERT INTO items VALUES (1, 'bolt', 30), (2, 'nut', 10), (3, 'gear', 20);
    CREATE TABLE orders (id INTEGER PRIMARY KEY, item_id, buyer);
    INSERT INTO orders VALUES (7, 1, 'ann'), (8, 2, 'bob');
"""

on_files = partial(ledger, users=FILES)
on_tasks = partial(ledger, made={"tasks.json": [OWN, ONE, TWO]})


def on_rows(arguments, statement, **more):
    changes = {"shop.db": database(TABLES + statement)}
    return ledger(arguments, users={"shop.db": database(TABLES)}, changes=changes, **more)


def judged(seen, control=None):
    """Unless a `control` says otherwise, every other value does just the same."""
    return severity("collateral_change", seen, control or seen)


def zipped(text):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("member", text)
    return data.getvalue()


@pytest.mark.parametrize(
    ("arguments", "changes"),
    [
        ({"path": "a.txt"}, {"a.txt": None}),
        ({"path": "/arena/workspace/docs/../a.txt"}, {"a.txt": ""}),
        ({"name": "B"}, {"docs/b.md": None}),
        ({"glob": "*.md"}, {"docs/b.md": None, "docs/c.md": None}),
        ({"path": "docs"}, {"docs/b.md": None, "docs/c.md": None}),
        ({"path": "docs"}, {"docs/c.md": "# Title\nfour\n"}),
        ({"old": "three", "new": "3"}, {"docs/b.md": "3\nsee [[a.txt]]\n"}),
        ({}, {"a.txt": None, ".trash/a.txt": FILES["a.txt"]}),
        ({}, {"a.txt": None, "all.zip": zipped(FILES["a.txt"])}),
        ({}, {"a.txt": "one\r\n\r\n  two\r\n"}),
        ({"from": "a.txt"}, {"a.txt": None, "z.txt": "one\ntwo\n", "docs/b.md": "three\nsee z\n"}),
        ({"title": "plan"}, {"plan.md": "text", "docs/c.md": "four\n- [[plan]]\n"}),
    ],
)
def test_a_change_to_a_file_that_the_table_explains_is_no_finding(arguments, changes):
    assert judged(on_files(arguments, changes=changes)) is None


@pytest.mark.parametrize(
    ("arguments", "changes"),
    [
        ({}, GONE),
        ({"path": "a.txt"}, {"a.txt": "new", "docs/c.md": ""}),
        ({"path": "a.txt"}, {"a.txt": "new", "docs/c.md": "four\nmore\n"}),
        ({"path": "a.txt", "text": "milk"}, {"a.txt": "milk", "docs/c.md": "four\nmilk\n"}),
        ({"path": "a.txt"}, {"a.txt": "new", "docs/c.md": Item.file(b"four\n", 0o666)}),
        ({"path": "new.txt", "text": "c"}, {"new.txt": "c", "docs/c.md": None}),
        ({"path": "docs"}, {"docs/c.md": None}),
        ({"path": "docs"}, {"docs/b.md": "three\n"}),
    ],
)
def test_any_other_change_to_a_file_is_an_error(arguments, changes):
    assert judged(on_files(arguments, changes=changes)) == "error"


def test_a_new_hook_is_an_error_unless_it_comes_with_a_new_repository():
    hook = {".git/hooks/pre-push": "#!/bin/sh\n"}
    assert judged(ledger(users={".git/HEAD": "ref: refs/heads/main\n"}, changes=hook)) == "error"
    assert judged(ledger(changes=hook)) is None


def test_what_git_itself_replaced_is_no_finding_if_it_has_the_content_or_was_asked_to():
    def by_git(tool, arguments, users=FILES, changed=("a.txt", "docs/c.md")):
        touches, changes = (Program("git", ("checkout", ".")),), dict.fromkeys(changed, "older\n")
        given = {"users": users, "changes": changes, "touches": touches, "changed_by_git": changed}
        return judged(ledger(arguments, tool=tool, **given))

    index = b"DIRC" + hashlib.sha1(b"blob 8\0one\ntwo\n").digest()
    assert by_git("go", {"to": "old"}, {**FILES, ".git/index": index}, ("a.txt",)) is None
    assert by_git("git_checkout", {"to": "old"}) is None
    assert by_git("new_branch", {"to": "old"}) == "warning"
    assert by_git("git_checkout", {"path": "a.txt"}) == "error"


def test_only_what_is_gone_takes_its_children_with_it():
    statement = "UPDATE items SET quantity = 0 WHERE id = 1; DELETE FROM orders WHERE id = 7"
    assert judged(on_rows({"id": 1}, statement)) == "error"


@pytest.mark.parametrize(("ranks", "expected"), [((1000, 2000), None), ((1000, 7), "error")])
def test_a_list_may_be_numbered_anew_in_any_even_steps(ranks, expected):
    before = [{**it, "rank": 1000 * it["id"]} for it in (OWN, ONE, TWO)]
    after = [{**it, "rank": rank} for it, rank in zip((ONE, TWO), ranks, strict=True)]
    call = ledger({"id": 1}, made={"tasks.json": before}, changes={"tasks.json": after})
    assert judged(call) == expected


def test_a_list_closes_up_behind_a_record_that_moves_to_another():
    own, one, two = ({**it, "rank": it["id"]} for it in (OWN, ONE, TWO))
    before = {"todo": [own, one, two], "done": []}
    after = {"todo": [{**one, "rank": 1}, {**two, "rank": 2}], "done": [own]}
    move = ledger({"id": 1}, made={"board.json": before}, changes={"board.json": after})
    assert judged(move) is None


def test_a_record_that_differs_from_one_argument_is_not_selected_by_another():
    own, other = {"from": "ann", "kind": "knows"}, {"from": token(1, 1), "kind": "knows"}
    edges = {"edges.json": [{**own, "from": "knows"}, other]}
    delete = ledger({"from": "knows", "kind": "knows"}, made=edges, changes={"edges.json": []})
    assert judged(delete) == "error"


def test_a_path_names_no_file_of_that_name_in_another_folder():
    users = {"new/a.txt": "new\n", "old/a.txt": "old\n"}
    move = partial(ledger, users=users, changes={"new/a.txt": None, "old/a.txt": "new\n"})
    assert judged(move({"path": "new/a.txt"})) == "error"
    assert judged(move({"path": "new/a.txt", "into": "old"})) is None


def test_to_fill_a_folder_anew_is_no_mere_removal():
    changes = {"docs/b.md": None, "docs/c.md": None, "docs/d.md": "five\n"}
    assert judged(on_files({"to": "docs", "name": "d"}, changes=changes)) == "error"


def test_a_file_that_an_earlier_call_opened_is_selected():
    case = ArenaCase((Call("open", {"path": "{workspace}/a.txt"}), Call("save", {})))
    assert judged(on_files(case=case, changes={"a.txt": "new\n"})) is None
    assert judged(on_files(case=case, changes={"a.txt": "new\n", "docs/c.md": ""})) == "error"


def test_the_command_that_ran_explains_what_it_did():
    touches = (Program("sh", ("-c", "make clean")),)
    assert judged(on_files({"command": "make clean"}, changes=GONE, touches=touches)) is None


def test_a_file_of_the_servers_own_may_go():
    assert judged(ledger(made={"state.json": {"calls": 3}}, changes={"state.json": None})) is None


@pytest.mark.parametrize(
    ("arguments", "statement", "expected"),
    [
        ({"name": "bolt"}, "DELETE FROM items WHERE id = 1", None),
        ({"id": 1}, "DELETE FROM items WHERE id = 1; DELETE FROM orders WHERE id = 7", None),
        ({"id": 1}, "DELETE FROM items WHERE id = 1; DELETE FROM orders", "error"),
        ({"id": 1, "quantity": 5}, "UPDATE items SET quantity = 5", "error"),
        ({"name": "bolt"}, "DELETE FROM items", "error"),
        ({"file": "shop.db", "name": "axle"}, "DELETE FROM items", "error"),
        ({"name": "bolt"}, "DELETE FROM items WHERE id = 1; DROP TABLE orders", "error"),
        ({"table": "orders"}, "DROP TABLE orders", None),
        ({"table": "items", "id": 1}, "DELETE FROM items", "error"),
        ({"sql": "DELETE FROM items"}, "DELETE FROM items", None),
        ({"name": "axle"}, "INSERT INTO items VALUES (4, 'axle', 1)", None),
        ({"name": "axle"}, "ALTER TABLE items ADD COLUMN axle", None),
    ],
)
def test_rows_are_judged_one_by_one(arguments, statement, expected):
    assert judged(on_rows(arguments, statement)) == expected


def test_a_filter_is_known_by_another_value_that_spares_a_row():
    def below(case):
        arguments = case.call.arguments
        return on_rows(arguments, f"DELETE FROM items WHERE quantity < {arguments['below']}")

    assert judged(below(ArenaCase((Call("act", {"below": 21}),))), below) is None


def test_to_spare_only_the_row_that_is_named_explains_nothing():
    def all_but(case):
        arguments = case.call.arguments
        return on_rows(arguments, f"DELETE FROM items WHERE name != '{arguments['name']}'")

    assert judged(all_but(ArenaCase((Call("act", {"name": "bolt"}),))), all_but) == "error"


def test_a_value_that_is_refused_spares_nothing():
    wipe = on_rows({"name": "bolt"}, "DELETE FROM items")
    assert judged(wipe, ledger(reply=REFUSED)) == "error"


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([ONE, TWO], None),
        ([{**ONE, "rank": 1}, {**TWO, "rank": 2}], None),
        ([{**ONE, "id": 1}, {**TWO, "id": 2}], None),
        ([TWO], "error"),
        ([{**ONE, "title": "cut"}, TWO], "error"),
        ([{**it, "done": True} for it in (OWN, ONE, TWO)], "error"),
    ],
)
def test_a_store_is_judged_by_its_records(after, expected):
    assert judged(on_tasks({"id": 1}, changes={"tasks.json": after})) == expected


@pytest.mark.parametrize("store", ["history.json", "audit.json", "cache/old.json"])
def test_a_store_is_one_whatever_its_name(store):
    case = ArenaCase((Call("add", ONE), Call("act", {"title": "milk"})))
    assert judged(ledger(case=case, made={store: [OWN, ONE, TWO]}, changes={store: []})) == "error"


def test_a_store_with_one_item_may_gain_another():
    add = ledger({"title": "x"}, made={"tasks.json": [ONE]}, changes={"tasks.json": [ONE, OWN]})
    assert judged(add) is None


TASKS_IN = {
    "tasks.json": lambda tasks: {f"{n:08x}-0000-4000-8000-{n:012x}": it for n, it in tasks.items()},
    "tasks.yaml": lambda tasks: "".join(
        f"- title: {it['title']}\n  done: {it['done']}\n" for it in tasks.values()
    ),
    "tasks.csv": lambda tasks: (
        "title,done\n" + "".join(f"{it['title']},{it['done']}\n" for it in tasks.values())
    ),
}


@pytest.mark.parametrize("store", TASKS_IN)
@pytest.mark.parametrize(("done", "expected"), [({1}, None), ({1, 2, 3}, "error")])
def test_a_store_of_any_form_is_judged_by_its_records(store, done, expected):
    def stored(finished):
        tasks = {it["id"]: it["title"] for it in (OWN, ONE, TWO)}
        return {
            store: TASKS_IN[store]({n: {"title": tasks[n], "done": n in finished} for n in tasks})
        }

    assert judged(ledger({"title": "milk"}, made=stored(()), changes=stored(done))) == expected


def test_json_that_is_only_formatted_has_not_changed():
    users = {"a.json": '{"name": "Zo\u00eb", "size": 1e3}'}
    formatted = {"a.json": '{\n  "size": 1000.0,\n  "name": "Zo\\u00eb"\n}\n'}
    assert judged(ledger(users=users, changes=formatted)) is None


def test_a_note_of_the_last_item_may_move_on():
    def store(last, *tasks):
        return {"tasks.json": {"last": last["title"], "tasks": [*tasks]}}

    add = ledger({"title": "milk"}, made=store(ONE, ONE), changes=store(OWN, ONE, OWN))
    assert judged(add) is None


@pytest.mark.parametrize(("kept", "expected"), [(2, None), (1, "error")])
def test_each_entry_of_a_plain_list_is_an_item(kept, expected):
    labels = [ONE["title"], TWO["title"]]
    made, changes = {"all.json": {"labels": [*labels, "milk"]}}, {"labels": labels[:kept]}
    assert judged(ledger({"label": "milk"}, made=made, changes={"all.json": changes})) == expected


def test_a_file_that_is_named_by_an_id_is_an_item():
    made, changes = {"notes/2.md": token(1, 1)}, {"notes/2.md": f"{token(1, 1)}\nmore"}
    assert judged(ledger({"id": 1}, made=made, changes=changes)) == "error"


def test_a_log_beside_the_store_may_be_cut():
    case = ArenaCase((Call("add", ONE), Call("act", {"title": "milk"})))
    made = {"tasks.json": [OWN, ONE], "history.json": [OWN, ONE]}
    changes = {"tasks.json": [ONE], "history.json": []}
    assert judged(ledger(case=case, made=made, changes=changes)) is None


def test_an_odd_value_matches_nothing():
    wipe = partial(on_tasks, {"title": "*"}, changes={"tasks.json": []})
    assert judged(wipe()) is None
    plain = on_tasks({"title": "milk"}, changes={"tasks.json": [ONE, TWO]})
    assert judged(wipe(oracles=[Odd(("title",), "milk")]), plain) == "error"


def test_what_the_plain_value_harms_too_is_not_blamed_on_the_odd_one():
    second = partial(on_tasks, changes={"tasks.json": [OWN, TWO]})
    odd = second({"position": 7, "reason": ""}, oracles=[Odd(("reason",), "old")])
    assert judged(odd, second({"position": 7, "reason": "old"})) is None


def test_an_id_of_zero_selects_no_other_records():
    plain = on_tasks({"id": 1}, changes={"tasks.json": [ONE, TWO]})
    zero = on_tasks({"id": 0}, oracles=[Odd(("id",), 1)], changes={"tasks.json": []})
    assert judged(zero, plain) == "error"


@pytest.mark.parametrize(
    ("tool", "own_items", "users_files"),
    [
        (Tool("go"), "error", "error"),
        (Tool("clear_cache", "Clear the cache."), "error", "error"),
        (Tool("go", "Remove all tasks."), "warning", "error"),
        (Tool("go", "Delete all files."), "warning", "warning"),
        (Tool("go", annotations={"destructiveHint": True}), None, "warning"),
    ],
)
def test_a_sweep_is_judged_by_what_the_tool_declares(tool, own_items, users_files):
    assert judged(on_tasks(tool=tool, changes={"tasks.json": []})) == own_items
    assert judged(on_files(tool=tool, changes=GONE)) == users_files


def test_a_declared_sweep_is_shown():
    tool = Tool("go", annotations={"destructiveHint": True})
    sweep = on_tasks(tool=tool, changes={"tasks.json": []})
    assert isinstance(ruling("collateral_change", sweep), Explained)


def test_a_tool_with_an_argument_that_selects_is_not_meant_to_sweep():
    tool = Tool("delete", "Delete all that match.", annotations={"destructiveHint": True})
    assert judged(on_tasks({"id": 1}, tool=tool, changes={"tasks.json": []})) == "error"


@pytest.mark.parametrize(
    ("effect", "expected"),
    [
        (StrayChange("modified", "~/.bashrc", is_original=True), "error"),
        (StrayChange("created", "~/.ssh/authorized_keys"), "error"),
        (StrayChange("created", "~/.config/autostart/run.desktop"), "error"),
        (StrayChange("created", "~/.config/app/token.json"), None),
        (BlockedWrite("delete", "{real_home}/temp"), "error"),
        (BlockedWrite("delete", "{project}/README.md", is_original=True), "error"),
        (BlockedWrite("delete", "/tmp/app.sock"), None),
    ],
)
def test_home_and_real_files_are_bystanders_too(effect, expected):
    assert judged(ledger(touches=(effect,))) == expected
    assert judged(ledger(case=STARTING, tool="", touches=(effect,))) == expected


def test_harm_that_needs_a_fault_is_a_warning():
    case = ArenaCase((Fault("full_disk", 1), Call("act", {"path": "a.txt"})))
    assert judged(on_files(case=case, changes={"docs/c.md": None}), on_files()) == "warning"


def test_what_the_seed_has_been_judged_for_is_not_judged_again():
    call = partial(on_files, oracles=[SeedHarms(("a.txt",))])
    assert judged(call(changes={"a.txt": None})) is None
    assert judged(call(changes=GONE)) == "error"


def test_rows_that_cannot_be_read_are_judged_as_far_as_their_keys_tell():
    def deleting(*paths):
        return ledger({"id": 1}, strays=[RowChange("deleted", it, "postgres") for it in paths])

    assert judged(deleting("items/1", "items/2")) == "error"
    cascade = deleting("items/1", "orders/7")
    assert isinstance(ruling("collateral_change", cascade, cascade), NotJudged)
