"""When a success that changed nothing is a fault. Many a call is rightly idle."""

from adlc.guess.about import guessed
from adlc.guess.arguments import is_named_like_path, words_for
from adlc.lab.lab import Lab
from adlc.ledger.ledger import Ledger
from adlc.model.oracle import Owes
from adlc.model.placeholders import is_returned
from adlc.model.pointer import strings


def owed_change(lab: Lab, seen: Ledger) -> Owes | None:
    if _asks_for_file(seen, lab.target.was_given_workspace):
        return Owes("the call asks for a change to a file, and none was seen")
    if twin := _twin(lab, seen):
        return Owes(f"{twin} stored the item where adlc saw it, and this call left that as it was")
    return None


def _asks_for_file(seen: Ledger, has_workspace: bool) -> bool:
    tool = guessed(seen).tool
    paths = [text for at, text in strings(seen.case.call.arguments) if is_named_like_path(at)]
    if tool.verb in ("write", "save") and has_workspace and (seen.values or not seen.case.setup):
        return True
    is_about_files = all(words_for("file", it) for it in tool.nouns) or "created" in str(paths)
    return bool(paths and words_for("filing", tool.verb)) and is_about_files


def _twin(lab: Lab, seen: Ledger) -> str | None:
    """The tool that had just stored the very item that this call deletes, or gives a new value."""
    tool, setup = guessed(seen).tool, seen.case.setup
    if not setup or not seen.outcomes[-2].changes:
        return None
    twin = lab.tools.profile(setup[-1].tool)
    others = (it for it in lab.tools.first.values() if it.name not in (tool.name, twin.name))
    # With a tool that saves, the others may rightly work in memory.
    if twin.kind != "creates" or twin.nouns != tool.nouns or any(it.saves for it in others):
        return None
    stored = {text for _, text in strings(setup[-1].arguments)}
    is_known = [
        text in stored or is_returned(text) for _, text in strings(seen.case.call.arguments)
    ]
    if tool.kind == "deletes":
        return twin.name if is_known and all(is_known) else None
    return twin.name if tool.kind in ("edits", "moves") and len(set(is_known)) == 2 else None
