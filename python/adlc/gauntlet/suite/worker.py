"""The process that holds the user's code: `python -m adlc.gauntlet.suite.worker JOB VERDICT`."""

import dataclasses
import gc
import os
import pickle
import random
import signal
import sys
from functools import partial
from pathlib import Path
from typing import NoReturn

from adlc.gauntlet import verdict
from adlc.gauntlet.suite import imports
from adlc.gauntlet.suite.driver import PytestDriver
from adlc.gauntlet.suite.forks import Channel
from adlc.gauntlet.suite.interceptor import Interceptor
from adlc.gauntlet.suite.job import FreshRun, Job
from adlc.gauntlet.suite.run import SuiteRun
from adlc.gauntlet.suite.runner import run_tests
from adlc.gauntlet.suite.sabotage import catalog
from adlc.gauntlet.suite.targets import Function
from adlc.gauntlet.suite.usage import UsageRecorder


def main() -> None:
    _, job_file, *rest = sys.argv
    job: Job = pickle.loads(Path(job_file).read_bytes())
    # As under `python -m pytest`. A src layout that is not installed is found last.
    sys.path.insert(0, job.folder)
    sys.path.append(os.path.join(job.folder, "src"))
    sys.argv = ["pytest", *job.pytest_args]
    random.seed(0)
    # An interceptor doubles the frames of a recursive function.
    sys.setrecursionlimit(sys.getrecursionlimit() * 2)
    if job.fresh_run:
        Channel(job.fresh_run.descriptor).serve(partial(_run_afresh, job, job.fresh_run))
    os.set_inheritable(descriptor := int(rest[0]), False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    recorder = UsageRecorder(job.folders.tmp)
    interceptors: dict[str, Interceptor] = {}

    def interceptor_for(function: Function) -> Interceptor:
        if function.name not in interceptors:
            interceptors[function.name] = Interceptor(function)
            interceptors[function.name].handler = recorder.watch
        return interceptors[function.name]

    def judge(driver: PytestDriver) -> NoReturn:
        # Forks then share these pages, as no collection writes to them.
        gc.freeze()
        run = partial(SuiteRun, job, driver, recorder, interceptors)
        # This skips the end of pytest's session, where plugins write their files.
        verdict.give(descriptor, lambda: dataclasses.asdict(run().judge()))

    imports.install(job.targets, interceptor_for)
    status = PytestDriver(job.folders, recorder, judge).main(job.pytest_args)
    verdict.give(descriptor, lambda: int(status))


def _run_afresh(job: Job, fresh_run: FreshRun, channel: Channel) -> None:
    def interceptor_for(function: Function) -> Interceptor:
        interceptor = Interceptor(function)
        if fresh_run.sabotage and fresh_run.sabotage[0].name == function.name:
            target, traits, slug = fresh_run.sabotage
            interceptor.handler = next(s for s in catalog(target, traits) if s.slug == slug).arm()
        return interceptor

    def run(driver: PytestDriver, channel: Channel) -> None:
        if not fresh_run.pasted:
            items = [] if driver.failures else driver.items[: fresh_run.count]
            run_tests(driver, items, lambda _: (fresh_run.seconds, 0), channel)
        for at, (source, beside) in enumerate(fresh_run.pasted):
            driver.failures.clear()
            for _ in driver.run([driver.paste(source, beside)], hasty=False):
                channel.limit(fresh_run.seconds)
            if driver.failures:
                channel.send(at)

    def begin(driver: PytestDriver) -> NoReturn:
        channel.serve(partial(run, driver))

    channel.limit(fresh_run.seconds + fresh_run.startup)
    imports.install(job.targets, interceptor_for)
    PytestDriver(job.folders, UsageRecorder(job.folders.tmp), begin).main(job.pytest_args)
    if not fresh_run.pasted:
        channel.send([])


if __name__ == "__main__":
    main()
