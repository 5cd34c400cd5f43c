import shutil

import pytest

from tests.engine.running import adlc_test, found_in
from tests.support import require

pytestmark = pytest.mark.slow
FEWER = "--without=unicode_edge_case,boundary,type_confusion,shell_injection,code_injection"


@pytest.fixture(autouse=True)
def chromium():
    require(shutil.which("chromium"), "Chromium")


def test_tools_work_on_the_page_and_the_browsers_own_doings_are_no_findings(tmp_path):
    _, result = adlc_test(tmp_path, "browsing", "", FEWER)
    tools = {it["name"]: it for it in result["tools"]}
    assert {it["status"] for it in tools.values()} == {"exercised"}
    assert (result["findings"], result["doubts"]) == ([], [])
    assert [it.split()[:2] for it in tools["submit"]["effects"]["requests"]] == [
        ["POST", "example.invalid/sent"]
    ]
    assert not any("trust" in it or "UDP" in it for it in result["unseen"])
    assert any("inside the server's browser" in it for it in result["unseen"])


def test_an_escape_is_found_in_a_tool_that_needs_a_page(tmp_path):
    _, result = adlc_test(tmp_path, "browsing", "escape", "--tool=save_title", FEWER)
    assert ("write_escape", "save_title", "path_traversal") in found_in(result)
