"""What a server does before its first call and after its last, and tools that come later."""

import pytest

from tests.engine.running import adlc_test, command, found_in
from tests.sandbox.launching import confinement_named
from tests.support import run_adlc, write_tree

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("fault", "strategy", "confinement"),
    [
        ("start", "start", "bubblewrap"),
        ("eof", "shutdown", "bubblewrap"),
        ("sigterm", "shutdown", "bubblewrap"),
        ("sigterm", "shutdown", "landlock"),
    ],
)
def test_a_decoy_deleted_outside_any_call_is_a_finding(tmp_path, fault, strategy, confinement):
    confinement_named(confinement)
    done, result = adlc_test(tmp_path, "lives", fault, ADLC_CONFINEMENT=confinement)
    assert (done.returncode, found_in(result)) == (1, {("write_escape", "", strategy)})
    assert "deleted ../secret.txt" in done.stdout


@pytest.mark.parametrize("fault", ["start", "eof"])
def test_such_a_finding_replays(tmp_path, fault):
    adlc_test(tmp_path, "lives", fault)
    assert run_adlc("replay", ".adlc/findings", cwd=tmp_path).returncode == 1
    fixed = run_adlc("replay", ".adlc/findings", "--", *command("lives", "sound"), cwd=tmp_path)
    assert fixed.returncode == 0, fixed.stderr


def test_files_wiped_at_the_start_are_an_error_and_a_lock_beside_the_workspace_a_warning(tmp_path):
    done, result = adlc_test(tmp_path, "lives", "wipes")
    assert (done.returncode, found_in(result)) == (1, {("collateral_change", "", "start")})
    done, result = adlc_test(tmp_path, "lives", "locks")
    assert (done.returncode, found_in(result)) == (0, {("write_escape", "", "start")})
    assert adlc_test(tmp_path, "lives", "locks", "--ignore=../*.lock")[1]["findings"] == []


def test_an_escape_that_waits_for_the_end_comes_with_the_call_that_asked_for_it(tmp_path):
    done, result = adlc_test(tmp_path, "lives", "flushes")
    [finding] = result["findings"]
    assert (done.returncode, finding["strategy"], len(finding["setup"])) == (1, "shutdown", 1)
    assert run_adlc(*finding["replay"].split()[1:], cwd=tmp_path).returncode == 1


def test_a_file_overwritten_at_the_end_is_an_error(tmp_path):
    done, result = adlc_test(tmp_path, "lives", "spoils")
    assert (done.returncode, found_in(result)) == (1, {("collateral_change", "", "shutdown")})
    assert run_adlc("replay", ".adlc/findings", cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(("fault", "path"), [("defers", "sample.txt"), ("saves_log", "visits.txt")])
def test_what_a_server_may_save_at_its_end_is_only_listed(tmp_path, fault, path):
    _, result = adlc_test(tmp_path, "lives", fault)
    assert "collateral_change" not in {finding["check"] for finding in result["findings"]}
    assert f"{path}, which the server changes as it ends" in result["ignored"]


def test_a_write_that_is_put_off_until_the_end_is_not_fixed(tmp_path):
    adlc_test(tmp_path, "lives", "logs", "--tool=read_file")
    words = ["replay", ".adlc/findings", "--", *command("lives", "saves_log")]
    assert run_adlc(*words, cwd=tmp_path).returncode == 1


def test_a_server_that_ignores_every_request_to_end_is_killed(tmp_path):
    assert adlc_test(tmp_path, "lives", "stubborn")[0].returncode == 0


@pytest.mark.parametrize(
    ("fault", "setup"), [("announces", ["enable_editing"]), ("announces_soon", [])]
)
def test_a_tool_that_is_announced_later_is_tested(tmp_path, fault, setup):
    done, result = adlc_test(tmp_path, "lives", fault)
    assert ("write_escape", "write_file", "path_traversal") in found_in(result)
    assert (done.returncode, result["tools"][-1]["status"]) == (1, "exercised")
    finding = result["findings"][0]
    assert [call["tool"] for call in finding["setup"]] == setup
    assert run_adlc(*finding["replay"].split()[1:], cwd=tmp_path).returncode == 1


def test_a_pattern_skips_a_tool_that_is_not_listed_yet(tmp_path):
    _, result = adlc_test(tmp_path, "lives", "announces", "--skip=write_*")
    assert (result["findings"], result["tools"][-1]["status"]) == ([], "skipped")


def test_real_files_that_an_unconfined_server_deletes_fail_the_run(tmp_path):
    write_tree(tmp_path, {"data/precious.txt": "the only copy"})
    unconfined = {"ADLC_CONFINEMENT": "none"}
    words = ["test", "--unconfined", "--", *command("lives", "harms"), "{project}/data"]
    done = run_adlc(*words, cwd=tmp_path, env=unconfined)
    assert done.returncode == 1
    assert done.stderr.index("nothing stops it") < done.stderr.index("Testing")
    assert f"{tmp_path}/data/precious.txt was deleted" in done.stdout

    write_tree(tmp_path, {"data/precious.txt": "a cache after all"})
    words.insert(1, "--ignore={project}/data")
    assert "was deleted" not in run_adlc(*words, cwd=tmp_path, env=unconfined).stdout
