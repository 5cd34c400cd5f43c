import pytest

from adlc.guess.previews import previews
from adlc.guess.tool import ToolProfile
from adlc.mcp.messages import Tool


def asking(name, about="", of_tool="", **node):
    schema = {"properties": {name: {"type": "boolean", "description": about, **node}}}
    return [each.asking for each in previews(ToolProfile(Tool("edit", of_tool, schema)), {})]


@pytest.mark.parametrize(
    ("name", "about", "value"),
    [
        ("dryRun", "", True),
        ("validate_only", "", True),
        ("preview", "Show the diff", True),
        ("test", "Show what would happen, without making changes", True),
        ("safe", "If true, do not actually delete", True),
        ("apply", "Write the result. If false, only preview it", False),
        ("live", "Set to false for a dry run", False),
        ("confirm", "Required to delete; otherwise shows what would be deleted", False),
    ],
)
def test_a_flag_asks_for_a_preview_by_its_name_or_its_description(name, about, value):
    assert asking(name, about) == [value]


@pytest.mark.parametrize(
    ("name", "about"),
    [
        ("include_preview", "Return the first lines too"),
        ("preview", "Also make a thumbnail image"),
        ("force", "Delete without making a backup"),
        ("dry_cleaning", "x"),
        ("recursive", ""),
    ],
)
def test_other_flags_do_not(name, about):
    assert asking(name, about) == []


def test_so_does_a_choice_and_a_line_of_the_tools_description():
    assert asking("mode", type="string", enum=["write", "preview"]) == ["preview"]
    assert asking("check", of_tool="Edit.\n\nArgs:\n    check (bool): only preview") == [True]
