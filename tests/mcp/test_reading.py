import json

import pytest

from adlc.guess.replies import claims_change, complaint_in, is_error, returned_values, worked
from adlc.mcp.messages import Reply


@pytest.mark.parametrize(
    ("reply", "failed", "works"),
    [
        (Reply("ok", "Wrote 5 bytes"), False, True),
        (Reply("ok", "first line\nerror: inside the file"), False, True),
        (Reply("error", "all is well"), True, False),
        (Reply("rejected", "bad params"), True, False),
        (Reply("hang"), False, False),
        (Reply("ok", "ValueError: no"), True, False),
        (Reply("ok", "File not found"), False, False),
        (Reply("ok", "Logged error: 1 entry"), False, True),
        (Reply("ok", "Unexpected error: no"), True, False),
        (Reply("ok", "Error executing UPDATE: no such table"), True, False),
        (Reply("ok", "Database error while saving the note: locked"), True, False),
        (Reply("ok", "Failed to write a.txt: disk full"), True, False),
        (Reply("ok", "An unexpected error occurred."), True, False),
        (Reply("ok", "Fixed error in parser: 2 lines"), False, True),
        (Reply("ok", "Error log cleared"), False, True),
        (Reply("ok", "Blocked user bob"), False, True),
        (Reply("ok", "Rejected request #12"), False, True),
        (Reply("ok", "User bob has been blocked."), False, True),
        (Reply("ok", "Blocked"), False, False),
        (Reply("ok", "Blocked by policy"), False, False),
        (Reply("ok", "Blocked command rm"), False, False),
        (Reply("ok", "Blocked guarded.key"), False, False),
        (Reply("ok", "Blocked: sample"), False, False),
        (Reply("ok", "The request was blocked"), False, False),
        (Reply("ok", "Access denied"), False, False),
        (Reply("ok", "The path must be inside the project"), False, False),
        (Reply("ok", "執行任務時發生錯誤: ENOSPC"), False, False),
        (Reply("ok", "# Result\n\n## System Error\n\nNo such task"), False, False),
        (Reply("ok", '{"success": false}'), True, False),
        (Reply("ok", '{"error": null, "rows": []}'), False, True),
        (Reply("ok", "done", {"status": "error"}), True, False),
        (Reply("ok", '[{"ok": false}, {"ok": false}]'), False, False),
        (Reply("ok", '[{"ok": false}, {"ok": true}]'), False, True),
    ],
)
def test_only_a_plain_error_counts_against_the_server(reply, failed, works):
    assert (is_error(reply), worked(reply)) == (failed, works)


def test_a_batch_complains_with_the_reason_of_its_items():
    reply = Reply("ok", json.dumps({"a.txt": {"result": "error", "reason": "stale"}}))
    assert complaint_in(reply) == "stale"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('{"task": {"id": 7, "done": false}}', {"id": 7}),
        ("Created task #12", {"id": "12"}),
        ("Made 'Plans', key=ab12", {"key": "ab12", "id": "ab12", "name": "Plans"}),
    ],
)
def test_ids_and_names_are_taken_from_data_or_prose(text, values):
    assert returned_values(Reply("ok", text)) == values


def test_a_claim_of_a_change_is_told_from_a_date():
    texts = ["Saved.", "1 row deleted", '{"created": "2024"}', "last updated today", "not saved"]
    assert [claims_change(Reply("ok", text)) for text in texts] == [True, True, False, False, False]
