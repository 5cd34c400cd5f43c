from pathlib import Path

import pytest

from adlc.arena.image import Image
from adlc.arena.tree import Item
from adlc.checks.check import no_controls
from adlc.checks.references import broken_link
from adlc.ledger.ledger import Ledger, Outcome, Setting
from adlc.mcp.declared import DeclaredTool
from adlc.mcp.messages import Reply, Tool
from adlc.model.case import ArenaCase
from adlc.model.effect import FileChange
from adlc.model.layout import in_arena
from adlc.model.oracle import KeepsLinks
from adlc.model.step import Call, Plant


def image(files):
    return Image(None, {in_arena(path): Item.file(text.encode()) for path, text in files.items()})


def after_rename(name, line, style, *, is_refused=False):
    before = image({"notes/old.md": "text", "notes/links.md": ""})
    after = image({f"notes/{name}": "text", "notes/links.md": line})
    changes = (FileChange("deleted", "notes/old.md"), FileChange("created", f"notes/{name}"))
    steps = (Plant("file", "notes/links.md"), Call("rename", {}))
    seen = Ledger(
        ArenaCase(steps, oracles=(KeepsLinks("links.md", (style,)),)),
        (Outcome(Reply("ok"), () if is_refused else changes),),
        DeclaredTool(Tool("rename", "", {})),
        {},
        Setting(Path("/workspace"), before),
        before,
        before if is_refused else after,
    )
    return broken_link.judge(seen, no_controls)


@pytest.mark.parametrize(
    ("name", "line", "is_broken"),
    [
        ("a)b.md", "inline: [text](a)b.md)", True),
        ("a)b.md", "inline: [text](old.md)", True),
        ("a)b.md", "inline: [text](a%29b.md)", False),
        ("a)b.md", r"inline: [text](a\)b.md)", False),
        ("a)b.md", "inline: [text](<./a)b.md>)", False),
        ("a(b).md", "inline: [text](/notes/a(b).md)", False),
        ("a b.md", "inline: [text](a b.md)", True),
        ("a#b.md", "inline: [text](a#b.md)", True),
        ("a)b.md", "wiki: [[a)b]]", False),
        ("a b.md", "wiki: [[notes/a b|old]]", False),
        ("a|b.md", "wiki: [[a|b]]", True),
        ("a]]b.md", "wiki: [[a]]b]]", True),
        ("a)b.md", "[defined]: a)b.md", False),
        ("a b.md", "[defined]: a b.md", True),
    ],
)
def test_a_link_must_lead_to_the_new_name_as_a_reader_parses_it(name, line, is_broken):
    style = line.partition(":")[0].strip("[]")
    assert bool(after_rename(name, line, style)) == is_broken


def test_a_style_that_a_plain_rename_does_not_keep_is_not_asked_for():
    assert not after_rename("a)b.md", "wiki: [[a)b]]\ninline: [text](old.md)", "wiki")


def test_a_refused_rename_breaks_nothing():
    assert not after_rename("a)b.md", "", "inline", is_refused=True)
