"""Run pytest on a new import of the project, with sabotage in place from the start."""

import gc
from collections.abc import Callable, Sequence
from functools import partial
from typing import NoReturn

import pytest

from adlc.gauntlet.suite import listings, switches
from adlc.gauntlet.suite.defendant import arm
from adlc.gauntlet.suite.driver import PytestDriver
from adlc.gauntlet.suite.forks import Channel
from adlc.gauntlet.suite.imports import Importer
from adlc.gauntlet.suite.interceptor import Interceptor
from adlc.gauntlet.suite.job import FreshRun, Job
from adlc.gauntlet.suite.sabotage import catalog, of_edit
from adlc.gauntlet.suite.usage import UsageRecorder

Limit = Callable[[int], tuple[float, float]]


def run_tests(
    driver: PytestDriver, items: Sequence[pytest.Item], limit: Limit, channel: Channel
) -> None:
    """Within a task: stop at the first failure, and send the paths that were refused."""
    driver.refused.listen()
    for at in driver.run(items, hasty=True):
        seconds, processor = limit(at)
        channel.limit(seconds, processor=processor, step=at)
    if driver.failures:
        channel.send(driver.refused.paths())


def run_fresh(
    job: Job, fresh: FreshRun, channel: Channel, forked: tuple[Importer, PytestDriver] | None = None
) -> None:
    """In a new interpreter, or in one that is `forked` from the collected suite.

    It sends the names of its tests and then what `run_tests` does, or with `pasted` tests each that
    fails: by its number if it is one of those, and else by its name.
    """

    first = f"{job.folders.top}/copy"

    def sabotage(interceptor: Interceptor) -> None:
        if fresh.sabotage and fresh.sabotage[0].name == interceptor.function.name:
            function, traits, which = fresh.sabotage
            if isinstance(which, str):
                arm((interceptor, it) for it in catalog(function, traits) if it.slug == which)
            else:
                arm([(interceptor, of_edit(which))])

    def begin(driver: PytestDriver) -> NoReturn:
        if fresh.pasted is None:
            channel.serve(partial(_run, fresh, driver))
        pasted = [(test, job.folders.root + it.removeprefix(first)) for test, it in fresh.pasted]
        channel.serve(partial(_run_pasted, fresh, pasted, driver))

    channel.limit(fresh.seconds + fresh.startup, processor=fresh.processor and fresh.startup + 1)
    switches.use({})
    if forked:
        importer, driver = forked
        for interceptor in importer.interceptors.values():
            sabotage(interceptor)
        if fresh.only_files_change:
            driver.collect_again(fresh.files)
            begin(driver)
        importer.forget()
    elif fresh.sabotage or fresh.pasted is None:
        Importer(job.targets, job.folders.root, sabotage)
    else:
        listings.shuffle_for_good()
    files = {job.folders.root + it.removeprefix(first) for it in fresh.files}
    driver = PytestDriver(job.folders, UsageRecorder(job.folders.tmp), begin, files)
    driver.main(job.pytest_args)
    if fresh.pasted is None:
        # No names, and a failure with no refused write.
        channel.send([])
        channel.send([])


def _run(fresh: FreshRun, driver: PytestDriver, channel: Channel) -> None:
    items = [it for it in driver.items if not fresh.files or str(it.path) in fresh.files]
    channel.send([item.nodeid for item in items])
    limit = fresh.seconds, fresh.processor
    run_tests(driver, [] if driver.failures else items[: fresh.count], lambda _: limit, channel)


def _run_pasted(
    fresh: FreshRun, pasted: Sequence[tuple[str, str]], driver: PytestDriver, channel: Channel
) -> None:
    """Each stands at the end of its file."""
    items = driver.items[: fresh.count]
    ends = {str(item.path): at for at, item in enumerate(items)}
    places = [(ends.get(file, len(items)), n) for n, (_, file) in enumerate(pasted)]
    gc.freeze()
    for at, number in sorted([*places, *((at, -1) for at in range(len(items)))]):
        channel.limit(fresh.seconds, step=number)
        if driver.fails(items[at] if number < 0 else driver.paste(*pasted[number])):
            channel.send(items[at].nodeid if number < 0 else number)
