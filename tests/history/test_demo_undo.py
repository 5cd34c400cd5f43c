import os

from adlc.cli import demo_undo
from tests.guard.checkouts import read_tree


def test_the_demo_undoes_its_breach_and_keeps_to_its_folder(watched, tmp_path, capsys):
    home = os.environ["HOME"]
    assert demo_undo.show_breach_and_undo(tmp_path / "demo")
    shown = capsys.readouterr().out
    for part in ("deleted .env (it is a .env file)", "restore drafts/plan.md", "(undone by 2)"):
        assert part in shown
    assert (os.environ["HOME"], os.getcwd(), read_tree(home)) == (home, str(watched.root), {})


def test_the_demo_notices_an_undo_that_does_nothing(watched, tmp_path, monkeypatch):
    monkeypatch.setattr(demo_undo.undo.command, "callback", lambda **_: None)
    assert not demo_undo.show_breach_and_undo(tmp_path / "demo")
