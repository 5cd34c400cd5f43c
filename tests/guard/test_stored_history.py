import json
import shutil

from adlc.guard.checkout import history_of
from tests.formats.schemas import validate
from tests.guard.checkouts import Checkout
from tests.support import ROOT, run_adlc

STORED = ROOT / "tests/formats"


def test_a_history_of_format_1_is_shown_and_undone(tmp_path):
    def moved(file):
        return file.read_text().replace("/tmp/sample", str(tmp_path))

    checkout = Checkout(tmp_path / "checkout")
    checkout.sh("printf 'one\\ntwo\\n' > notes.txt; chmod 644 notes.txt; chmod 755 .")
    folder = shutil.copytree(STORED / "history-folder-1", history_of(str(checkout.root)))
    with open(f"{folder}/state.json", "w") as state:
        state.write(moved(STORED / "history-folder-1/state.json"))

    shown = json.loads(run_adlc("history", "1", "--json", cwd=checkout.root).stdout)
    validate("history", shown)
    assert shown == json.loads(moved(STORED / "history-1.json"))
    checkout.undo()
    assert checkout.sh("cat notes.txt gone.txt") == "one\nold\n"
