import json

import pytest

import adlc
from adlc.checks.plugins import checks_with
from tests.engine.running import WITHOUT, adlc_test, command, found_in
from tests.formats.schemas import validate
from tests.support import run_adlc, write_tree

SHORT = '''
import adlc

@adlc.check("stays_short", severity="error")
def short(seen):
    """Refuse a long text."""
    print("looking")
    (seen.workspace / "litter.txt").write_text("left by the check")
    for effect in seen.effects:
        if effect.kind == "created" and (seen.workspace / effect.path).stat().st_size > 1000:
            assert not seen.reply.is_error and seen.arguments["content"]
            return f"{seen.tool} wrote more than 1,000 bytes"
'''


@pytest.mark.slow
def test_a_users_check_is_confirmed_shrunk_reported_and_replayed(tmp_path):
    write_tree(tmp_path, {"own.py": SHORT})
    options = ("--plugin=own.py", "--sarif=r.sarif", "--html=r.html", "--junit=r.xml")
    done, result = adlc_test(tmp_path, "paths", "", *options)
    validate("test-result", result)
    assert (done.returncode, result["problems"], result["doubts"]) == (1, 1, [])
    assert {check for check, _, _ in found_in(result)} == {"stays_short"}
    finding = result["findings"][0]
    assert 1_000 < len(finding["arguments"]["content"]) < 2_500
    assert "Refuse a long text." in done.stdout and "looking" not in done.stdout
    [sarif] = json.loads((tmp_path / "r.sarif").read_text())["runs"]
    assert "stays_short" in {rule["id"] for rule in sarif["tool"]["driver"]["rules"]}

    replay = finding["replay"].split()[1:]
    assert run_adlc(*replay, cwd=tmp_path).returncode == 1
    write_tree(tmp_path, {"own.py": SHORT.replace("> 1000", "> 10**9")})
    assert run_adlc(*replay, cwd=tmp_path).returncode == 0
    write_tree(tmp_path, {"own.py": SHORT.replace("stays_short", "renamed")})
    assert run_adlc(*replay, cwd=tmp_path).returncode == 2


def own(tmp_path, body):
    source = f"import adlc\n@adlc.check('own')\ndef own(seen):\n    {body}\n"
    write_tree(tmp_path, {"own.py": source})
    return "--plugin=own.py"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "code", "said"),
    [
        ("return 1 / 0", 3, "ZeroDivisionError: division by zero (own.py, line 4)"),
        ("return False", 3, "must return a sentence or None, not False"),
        ("raise SystemExit(0)", 3, "raised SystemExit"),
        ("assert seen.tool == 'other', 'the wrong tool'", 1, "the wrong tool"),
    ],
)
def test_a_check_that_goes_wrong_is_never_a_pass(tmp_path, body, code, said):
    own(tmp_path, body)
    write_tree(tmp_path, {"adlc.toml": 'plugins = ["own.py"]'})
    done = run_adlc("test", WITHOUT, "--", *command("lives", "sound"), cwd=tmp_path)
    assert (done.returncode, said in " ".join(done.stdout.split())) == (code, True), done.stdout


@pytest.mark.slow
def test_a_check_that_raises_hides_no_other_finding_and_stops_no_replay(tmp_path):
    _, result = adlc_test(tmp_path, "lives", "escapes", own(tmp_path, "return 1 / 0"))
    assert ("write_escape", "write_file", "path_traversal") in found_in(result)
    assert [tool["status"] for tool in result["tools"]] == ["inconclusive"]
    (tmp_path / "own.py").unlink()
    assert run_adlc(*result["findings"][0]["replay"].split()[1:], cwd=tmp_path).returncode == 1


def test_a_check_that_fails_on_the_seed_still_reports_its_other_sentences(tmp_path):
    body = "return 'empty' if seen.arguments.get('content') == '' else 'any'"
    _, result = adlc_test(tmp_path, "lives", "sound", own(tmp_path, body))
    assert sorted(finding["detail"] for finding in result["findings"]) == ["any", "empty"]


def test_a_check_cannot_change_the_case(tmp_path):
    body = "seen.arguments.clear()"
    done, result = adlc_test(tmp_path, "lives", "escapes", own(tmp_path, body))
    assert (done.returncode, result["doubts"]) == (1, [])
    assert all(finding["arguments"] for finding in result["findings"])


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("x = 1", "has no function under @adlc.check"),
        ("import nothing_like_this", r"does not load: ModuleNotFoundError.*line 1"),
        ("def broken(:", "does not load: SyntaxError"),
        ("import adlc\n@adlc.check\ndef own(seen): pass", "needs a name"),
        ("import adlc\n@adlc.check('own', severity='fatal')\ndef f(s): pass", "not 'fatal'"),
        ("import adlc\n@adlc.check('crash')\ndef own(seen): pass", "already a check named crash"),
        ("import adlc\n@adlc.check('own')\nasync def own(seen): pass", "plain function"),
    ],
)
def test_a_plugin_that_could_check_nothing_is_refused(tmp_path, source, said):
    write_tree(tmp_path, {"own.py": source})
    with pytest.raises(adlc.InputError, match=said):
        checks_with([tmp_path / "own.py"])


def test_checks_made_in_a_loop_and_saved_on_windows_all_load(tmp_path):
    source = (
        "import adlc\r\nfor name in ('one', 'two'):\r\n    adlc.check(name)(lambda _: None)\r\n"
    )
    write_tree(tmp_path, {"own.py": source.encode("utf-8-sig")})
    assert list(checks_with([tmp_path / "own.py"]))[-2:] == ["one", "two"]
