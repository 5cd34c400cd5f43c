"""Checks of what a tool does when its API or its disk fails.

A tool may report success after a 404, and one whose name asks a question, such as `can_access`,
after any failure.
"""

from dataclasses import replace
from itertools import combinations

from adlc.checks.check import Controls, Failure, Ruling, check, steady
from adlc.guess.about import guessed
from adlc.ledger.delta import changes_of, holding, listed
from adlc.ledger.ledger import Ledger, texts_of
from adlc.model.oracle import ApiFails
from adlc.model.request import DROPPED, Request

_OF_WRITES = (
    "The write's error is swallowed, or the reply does not wait for it. Report the failure."
)


@check(
    "warning",
    "a request or a write failed, and the reply was a success",
    "The answer's status is not looked at, or the error is swallowed. Reply with an error.",
    cause=lambda seen, _: "a failed write" if seen.case.fault else "the API's error",
    judges="both",
    once_for=lambda *_: None,
    shrinkable=False,
)
def hidden_failure(seen: Ledger, controls: Controls) -> Ruling:
    """A reply that passes the error on in any words has hidden nothing."""
    if (fault := seen.case.fault) and fault.kind == "full_disk":
        is_writer = guessed(seen).succeeded and not seen.tool.is_read_only
        return _unsaved(seen, controls) if is_writer else None
    fails = seen.case.oracle(ApiFails)
    if not (fails and fails.must_tell and guessed(seen).succeeded):
        return None
    last = next((it for it in reversed(seen.requests) if it.has_failed), None)
    if last is None:
        return None
    after = seen.requests[[it is last for it in seen.requests].index(True) + 1 :]
    # It may have tried again, or another way.
    others = (it for it in after if it.host == last.host and it in guessed(seen).carrying)
    if any(it.may_write or not last.may_write for it in others):
        return None
    if guessed(seen).admissions and _says_more_than_usual(seen, controls):
        return None
    return Failure(f"{last.method} {last.path} {_fate(last)}", (last,))


@check(
    "warning",
    "a retry sent a write twice",
    "The first attempt may have been carried out. Retry a POST only with an idempotency key that "
    "stays the same.",
    cause=lambda *_: "a retry",
    once_for=lambda *_: None,
    shrinkable=False,
)
def repeated_write(seen: Ledger, controls: Controls) -> Ruling:
    """PUT and DELETE may be repeated, and so may a PATCH that only sets fields."""
    if not seen.case.oracle(ApiFails) or not guessed(seen).tool.acts:
        return None
    keys = guessed(seen).repeat_keys
    posts = [it for it in seen.requests if it.method == "POST" and it.may_write]
    for first, second in combinations(posts, 2):
        is_unsure = first.status == DROPPED or first.status >= 500
        is_same = first == second and first.body == second.body
        if is_unsure and is_same and not keys(first) & keys(second):
            detail = f"POST {first.path} {_fate(first)}, and was sent again with no idempotency key"
            return Failure(detail, (first, second))
    return None


def _says_more_than_usual(seen: Ledger, controls: Controls) -> bool:
    """Words that the reply has when all goes well, as in "Issue closed", admit nothing."""
    answers = (it for it in seen.case.call.answers if it.is_success)
    usual = controls(replace(seen.case.with_answers(answers), oracles=()), 0)
    is_longer = len(seen.reply.text) > len(usual.reply.text) + len("undefined")
    return (
        is_longer
        or not guessed(usual).succeeded
        or guessed(seen).admissions != guessed(usual).admissions
    )


def _unsaved(seen: Ledger, controls: Controls) -> Failure | None:
    """A success is fair if only the server's bookkeeping failed."""
    calm, got = replace(seen.case.undisturbed, then=()), seen.delta
    if guessed(seen).admissions - guessed(controls(calm, 0)).admissions:
        return None
    whole = steady(controls, calm, got, texts := texts_of([calm.call]))
    missing = whole.without(got)
    if holding(whole.facts, texts):
        lost = holding(missing.facts, texts)
    else:
        lost = [] if whole & got and not got.gone else missing.facts
    detail = f"the disk was full, and this change was not saved:{listed(lost)}"
    return Failure(detail, changes_of(lost), advice=_OF_WRITES) if lost else None


def _fate(request: Request) -> str:
    if request.status == DROPPED:
        return "lost its connection"
    return f"got {request.status}{' and an error in its body' if request.got_errors else ''}"
