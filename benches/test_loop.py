"""What `adlc test` itself costs for one case."""

import sys
import time

from adlc.engine.observation import Notes

from adlc.config.settings import Settings
from adlc.engine.examination import Examination, Record
from adlc.engine.seeds.seeder import Seeder
from adlc.engine.server import Launcher
from adlc.engine.session import Session
from adlc.model.case import Call, Trial

DEMO = (sys.executable, "-m", "adlc.demo.server", "{workspace}")
CASES = 200


def test_a_case_that_changes_nothing(race, baseline, benchmark):
    """The subject includes the wait for the server; `own_seconds` does not."""
    launcher = Launcher.of(Settings(command=DEMO, unconfined=True))
    with Session(launcher, Notes()) as session:
        seeder = Seeder(session, session.server.natures())
        trial = Trial(Call("read_file", {"path": "sample.txt"}))
        examination = Examination(
            session, seeder.adopt(trial), seeder.known, Record(), knows_sql=False
        )
        own = []

        def cases():
            start = time.thread_time()
            for _ in range(CASES):
                (judged,) = examination.extra(trial)
            own.append(time.thread_time() - start)
            assert judged.completion.verdict.is_pass

        def walks():
            for _ in range(CASES):
                baseline(session.arena.root)

        race(cases, {"baseline": walks}, rounds=15)
    benchmark.extra_info["own_seconds"] = sorted(own)[len(own) // 2]
    ratio = benchmark.extra_info["own_seconds"] / benchmark.extra_info["peers"]["baseline"]
    print(f"\nown time for a case: {ratio:.2f} times the baseline on the arena")
