"""The process that holds the user's code: `python -m adlc.gauntlet.suite.worker JOB_FILE`."""

import dataclasses
import gc
import json
import os
import pickle
import random
import signal
import sys
import traceback
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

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
from adlc.model.errors import AdlcError, InputError

_dumps = json.dumps


def main() -> None:
    job: Job = pickle.loads(Path(sys.argv[1]).read_bytes())
    # As under `python -m pytest`. A src layout that is not installed is found last.
    sys.path.insert(0, job.folder)
    sys.path.append(os.path.join(job.folder, "src"))
    sys.argv = ["pytest", *job.pytest_args]
    random.seed(0)
    # An interceptor doubles the frames of a recursive function.
    sys.setrecursionlimit(sys.getrecursionlimit() * 2)
    if job.fresh_run:
        Channel(job.fresh_run.descriptor).serve(partial(_run_afresh, job, job.fresh_run))
    os.set_inheritable(job.verdict, False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    recorder = UsageRecorder(job.folders.tmp)
    interceptors: dict[str, Interceptor] = {}

    def interceptor_for(function: Function) -> Interceptor:
        if function.name not in interceptors:
            interceptors[function.name] = Interceptor(function)
            interceptors[function.name].handler = recorder.watch
        return interceptors[function.name]

    imports.install(job.targets, interceptor_for)
    status = PytestDriver(job.folders, recorder, partial(_judge, job, recorder, interceptors)).main(
        job.pytest_args
    )
    _leave(job, {"status": int(status)})


def _judge(
    job: Job, recorder: UsageRecorder, interceptors: dict[str, Interceptor], driver: PytestDriver
) -> NoReturn:
    # Forks then share these pages, as no collection writes to them.
    gc.freeze()
    verdict: dict[str, Any]
    try:
        verdict = {
            "result": dataclasses.asdict(SuiteRun(job, driver, recorder, interceptors).judge())
        }
    except AdlcError as error:
        verdict = {"error": str(error), "input": isinstance(error, InputError)}
    except KeyboardInterrupt:
        verdict = {"error": "interrupted", "input": False}
    except Exception:
        verdict = {"error": f"internal error\n{traceback.format_exc()}", "input": False}
    _leave(job, verdict)


def _leave(job: Job, verdict: dict[str, Any]) -> NoReturn:
    """Skip the end of pytest's session, where plugins write their files."""
    with open(job.verdict, "w") as file:
        file.write(_dumps(verdict))
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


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
