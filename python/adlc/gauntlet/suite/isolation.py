"""Run tasks so that none sees what another did to the project's copy.

All forks share one copy, since pytest has collected it by its paths. Most suites never change it,
so tasks run side by side; if it then turns out changed, their reports are dropped, and each runs
again alone.
"""

import os
from collections.abc import Sequence

from adlc.gauntlet.suite.checkpoint import Checkpoint
from adlc.gauntlet.suite.forks import Task, TaskReport, run_all
from adlc.gauntlet.suite.job import Job
from adlc.model.errors import AdlcError

# Enough to keep the jobs busy, and few enough to repeat.
_BATCH_A_JOB = 16


class Isolation:
    """Every task starts from the folders as they were when this was made."""

    def __init__(self, job: Job) -> None:
        self.one_at_a_time = job.jobs == 1 or job.writes_outside
        self._job = job
        self._tmp = [f"{job.folders.tmp}/t{n}" for n in range(_BATCH_A_JOB * job.jobs)]
        for folder in self._tmp:
            os.mkdir(folder, 0o700)
        self._checkpoint = Checkpoint(job.folders, private=self._tmp)

    def run(self, tasks: Sequence[Task]) -> list[TaskReport]:
        size = len(self._tmp)
        reports = []
        for start in range(0, len(tasks), size):
            batch = tasks[start : start + size]
            reports += self._run_together(batch) or [self.run_alone(task)[0] for task in batch]
        return reports

    def run_alone(self, task: Task) -> tuple[TaskReport, bool]:
        """Its report, and whether it changed anything."""
        (report,) = run_all([task], 1, self._tmp)
        return report, self._checkpoint.restore()

    def _run_together(self, tasks: Sequence[Task]) -> list[TaskReport] | None:
        if self.one_at_a_time or len(tasks) == 1:
            return None
        try:
            reports = run_all(tasks, self._job.jobs, self._tmp)
        except AdlcError:
            # One task may have broken another. If not, the error comes again.
            reports = None
        return None if self._checkpoint.restore() else reports
