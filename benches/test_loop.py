"""What `adlc test` itself costs for one case."""

import sys
import time

from adlc.config.settings import Settings
from adlc.engine.judge import judge
from adlc.lab.lab import Lab
from adlc.lab.target import Target
from adlc.model.case import ArenaCase
from adlc.model.step import Call

DEMO = (sys.executable, "-m", "adlc.demo.server", "{workspace}")
CASES = 200


def test_a_case_that_changes_nothing(race, baseline, benchmark):
    """The subject includes the wait for the server; `own_seconds` does not."""
    with Lab(Target.of(Settings(command=DEMO, unconfined=True))) as lab:
        case = ArenaCase((Call("read_file", {"path": "sample.txt"}),))
        own = []

        def cases():
            start = time.thread_time()
            for _ in range(CASES):
                seen, failures, _ = judge(lab, case)
            own.append(time.thread_time() - start)
            assert (seen.reply.outcome, failures) == ("ok", [])

        def walks():
            for _ in range(CASES):
                baseline(lab._session.state.arena.root)

        race(cases, {"baseline": walks}, rounds=15)
    benchmark.extra_info["own_seconds"] = sorted(own)[len(own) // 2]
    ratio = benchmark.extra_info["own_seconds"] / benchmark.extra_info["peers"]["baseline"]
    print(f"\nown time for a case: {ratio:.2f} times the baseline on the arena")
