import json
from dataclasses import replace

import pytest

from adlc.cli.outputs import stopped_run
from adlc.engine.merge import merge
from adlc.model.case import ArenaCase
from adlc.model.errors import InputError
from adlc.model.finding import Finding
from adlc.model.result import RunResult, ServerIdentity, ToolResult
from adlc.model.step import Call
from tests.support import run_adlc

ESCAPE = Finding(
    check="write_escape", severity="error", case=ArenaCase((Call("a", {}),)), detail="", reply=""
)


def shard(part, total, names, status="exercised", **fields):
    return RunResult(
        **{"server": ServerIdentity("files", "1", "x"), "confinement": "bubblewrap", **fields},
        tools=tuple(ToolResult(name, status, {"baseline": 2}) for name in names),
        shard=(part, total),
    )


def merged(*results):
    return merge({f"{number}.json": result for number, result in enumerate(results)})


def test_shards_add_up_in_any_order():
    one = shard(1, 2, "ca", findings=(ESCAPE,), unseen=("the network",))
    two = shard(2, 2, "b", unseen=("the network", "more"), confinement="landlock")
    whole = merged(one, two)
    assert whole == merged(two, one)
    assert [tool.name for tool in whole.tools] == ["a", "b", "c"]
    assert (whole.status, whole.cases, whole.shard) == ("fail", 6, None)
    assert (whole.unseen, whole.confinement) == (("the network", "more"), "landlock")


def test_a_missing_shard_is_inconclusive_but_hides_no_finding():
    whole = merged(shard(1, 3, "a"), shard(3, 3, "c"))
    assert (whole.status, whole.doubts) == ("inconclusive", ("there is no result for shard 2/3",))
    assert merged(shard(1, 3, "a", findings=(ESCAPE,))).status == "fail"


def test_a_vast_number_of_shards_is_not_gone_through():
    [doubt] = merged(shard(1, 10**12, "a")).doubts
    assert doubt.endswith("and 999,999,999,989 more")


def test_a_shard_that_stopped_gives_its_cause():
    stopped = stopped_run("the server did not start")
    for whole in (merged(stopped), merged(stopped, shard(2, 2, "b"))):
        assert whole.status == "inconclusive"
        assert whole.doubts[0] == "0.json: the server did not start"


def test_shards_that_all_were_idle_are_no_pass():
    idle = shard(1, 2, "a", "skipped"), shard(2, 2, "")
    assert [part.status for part in idle] == ["pass", "pass"]
    assert merged(*idle).status == "inconclusive"


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (shard(1, 2, "b"), "are both shard 1/2"),
        (shard(2, 3, "b"), "the number of shards is 2 in one and 3"),
        (shard(2, 2, "b", strict=True), "--strict is off in one and on"),
        (shard(2, 2, "b", server=ServerIdentity("files", "2", "x")), "files 1 in one and files 2"),
        (shard(2, 2, "a"), "both tested a"),
        (shard(2, 2, "bd"), "saw different tools"),
        (shard(3, 2, "b"), "not the result of a run with --shard"),
        (replace(shard(2, 2, "b"), shard=None), "not the result of a run with --shard"),
    ],
)
def test_shards_that_are_not_of_one_run_are_refused(other, cause):
    with pytest.raises(InputError, match=cause):
        merged(shard(1, 2, "a"), other)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["1.json", "2.json", "--junit", "all.xml"], 0, "PASSED  0 problems, 2 of 2 tools"),
        (["1.json"], 3, "no result for shard 2/2"),
        (["1.json", "./1.json"], 2, "is given twice"),
        (["1.json", "2.json", "--json", "1.json"], 2, "holds a shard of a test result"),
    ],
)
def test_the_command_exits_as_the_whole_run_would(tmp_path, words, status, said):
    for part, name in ((1, "a"), (2, "b")):
        (tmp_path / f"{part}.json").write_text(json.dumps(shard(part, 2, name).to_json()))
    done = run_adlc("merge", *words, cwd=tmp_path)
    assert (done.returncode, (tmp_path / "all.xml").exists()) == (status, status == 0)
    assert said in done.stdout + done.stderr
