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
from adlc.gauntlet.suite.court import Court
from adlc.gauntlet.suite.forks import Channel
from adlc.gauntlet.suite.guard import fence_tests
from adlc.gauntlet.suite.job import VERDICT, Errand, Job
from adlc.gauntlet.suite.sabotage import catalog
from adlc.gauntlet.suite.session import Session
from adlc.gauntlet.suite.stand import Stand
from adlc.gauntlet.suite.survey import Survey
from adlc.gauntlet.suite.targets import Function
from adlc.gauntlet.suite.trial import run_tests
from adlc.model.errors import AdlcError, InputError

_dumps = json.dumps


def main() -> None:
    job: Job = pickle.loads(Path(sys.argv[1]).read_bytes())
    sys.dont_write_bytecode = True
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    # As under `python -m pytest`. A src layout that is not installed is found last.
    sys.path.insert(0, job.folder)
    sys.path.append(os.path.join(job.folder, "src"))
    sys.argv = ["pytest", *job.pytest_args]
    random.seed(0)
    # A stand doubles the frames of a recursive function.
    sys.setrecursionlimit(sys.getrecursionlimit() * 2)
    if job.errand:
        Channel(job.errand.descriptor).serve(partial(_run_errand, job, job.errand))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    survey = Survey(job.scratch)
    stands: dict[str, Stand] = {}

    def stand_for(function: Function) -> Stand:
        if function.name not in stands:
            stands[function.name] = Stand(function)
            stands[function.name].handler = survey.watch
        return stands[function.name]

    imports.install(job.targets, stand_for)
    status = Session(job.scratch, survey, partial(_preside, job, survey, stands)).main(
        job.pytest_args
    )
    _leave(job, {"status": int(status)})


def _preside(job: Job, survey: Survey, stands: dict[str, Stand], session: Session) -> NoReturn:
    # Forks then share these pages, as no collection writes to them.
    gc.freeze()
    verdict: dict[str, Any]
    try:
        verdict = {"result": dataclasses.asdict(Court(job, session, survey, stands).judge())}
    except AdlcError as error:
        verdict = {"error": str(error), "input": isinstance(error, InputError)}
    except KeyboardInterrupt:
        verdict = {"error": "interrupted", "input": False}
    except Exception:
        verdict = {"error": f"internal error\n{traceback.format_exc()}", "input": False}
    _leave(job, verdict)


def _leave(job: Job, verdict: dict[str, Any]) -> NoReturn:
    """Skip the end of pytest's session, where plugins write their files."""
    Path(job.scratch, VERDICT).write_text(_dumps(verdict))
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def _run_errand(job: Job, errand: Errand, channel: Channel) -> None:
    def stand_for(function: Function) -> Stand:
        stand = Stand(function)
        if errand.sabotage and errand.sabotage[0].name == function.name:
            accused, traits, slug = errand.sabotage
            stand.handler = next(s for s in catalog(accused, traits) if s.slug == slug).arm()
        return stand

    def run(session: Session, channel: Channel) -> None:
        if not errand.pasted:
            items = [] if session.failures else session.items[: errand.count]
            run_tests(session, items, lambda _: (errand.seconds, 0), refused, channel)
        for at, (source, beside) in enumerate(errand.pasted):
            session.failures.clear()
            for _ in session.run([session.paste(source, beside)], hasty=False):
                channel.limit(errand.seconds)
            if session.failures:
                channel.send(at)

    def begin(session: Session) -> NoReturn:
        channel.serve(partial(run, session))

    channel.limit(errand.seconds + errand.startup)
    imports.install(job.targets, stand_for)
    refused = fence_tests(job.scratch, errand.footprint, kernel=True)
    Session(job.scratch, Survey(job.scratch), begin).main(job.pytest_args)
    if not errand.pasted:
        channel.send(refused)


if __name__ == "__main__":
    main()
