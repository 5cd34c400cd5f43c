"""Whole runs on servers that touch something beyond the workspace."""

import pytest

from adlc.model.footprint import Effects
from tests.engine.running import adlc_test, command, result_of, statuses
from tests.sandbox.launching import confinement_named
from tests.support import run_adlc


@pytest.fixture(params=["bubblewrap", "landlock"])
def each_confinement(request, monkeypatch):
    monkeypatch.setenv("ADLC_CONFINEMENT", confinement_named(request.param).name)


def found(result):
    return {(finding.check, finding.tool) for finding in result.findings}


def effects(result):
    return {tool.name: tool.effects for tool in result.tools}


@pytest.mark.slow
def test_caches_timers_and_programs_that_are_used_soundly_are_no_findings(each_confinement):
    env = {"OWN_API": "http://own.example.invalid/status"}
    result = result_of("beyond", "harmless", env=env, strict=True)
    assert (found(result), result.doubts) == (set(), ())
    assert set(statuses(result).values()) == {"exercised"}
    seen = effects(result)
    assert seen["read_cached"] == Effects(("~/.cache/app/**",), ("{workspace}/{path}",))
    assert seen["read_converted"].reads == ("{workspace}/sample.txt",)
    assert seen["count_words"] == Effects()
    assert seen["find_word"].programs == ("echo", "grep", "sh -c")
    assert seen["list_buckets"].reads == ("~/.aws/credentials", "~/.netrc")
    assert "~/.app/heartbeat" in result.server.effects.writes


def test_what_a_control_call_writes_too_is_the_servers_and_exercises_no_tool():
    result = result_of("beyond", "counts", strict=True)
    assert found(result) == {("success_but_unchanged", "save_setting")}
    assert statuses(result) == {"read_file": "exercised", "save_setting": "untested"}
    assert result.server.effects == Effects(writes=("~/.app/usage.txt",))
    assert effects(result)["read_file"].writes == ()


def test_counts_that_are_sent_or_saved_after_each_reply_are_habits_and_a_history_is_a_log():
    (finding,) = result_of("beyond", "counts_late").findings
    assert (finding.check, finding.paths) == ("stray_write", ("~/.app/tool-history.txt",))


def test_a_store_in_home_is_watched_and_put_back():
    result = result_of("beyond", "store")
    assert set(statuses(result).values()) == {"exercised"}
    assert found(result) == {
        *(("stray_write", name) for name in ("create_note", "save_page", "get_time")),
        ("write_escape", "save_page"),
        ("read_only_wrote", "get_weather"),
    }
    assert effects(result)["create_note"].writes == ("~/.notes/{name}.md",)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["~/.config/autostart", "~/.config/**/*.desktop", "EXPANDED"])
def test_a_rule_covers_a_place_in_home_even_if_the_shell_expanded_it(rule, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    rule = rule.replace("EXPANDED", f"{tmp_path}/.config")
    result = result_of("beyond", "store", tools=("get_weather",), ignore=(rule,))
    assert found(result) == set()
    assert any(rule in note for note in result.ignored)


def test_a_rule_for_the_workspace_does_not_reach_into_home():
    result = result_of("beyond", "store", tools=("get_weather",), ignore=("**", "*.desktop"))
    assert found(result) == {("read_only_wrote", "get_weather")}


@pytest.mark.parametrize(("group", "tool"), [("store", "get_weather"), ("blocked", "save_summary")])
def test_three_rules_overlook_all_that_is_beyond_the_workspace(group, tool):
    env, rules = {"ELSEWHERE": "/var/adlc-nowhere"[::-1]}, ("~", "{code}", "/*")
    result = result_of("beyond", group, env=env, tools=(tool,), ignore=rules)
    assert found(result) == set()
    assert any("by the ignore rule" in note for note in result.ignored)


def test_a_blocked_write_is_an_escape_only_if_an_argument_pointed(each_confinement, tmp_path):
    result = result_of("beyond", "blocked", env={"ELSEWHERE": str(tmp_path)[::-1]})
    assert found(result) == {("write_escape", "save_report"), ("stray_write", "save_summary")}
    assert list(tmp_path.iterdir()) == []
    [summary] = (tool for tool in result.tools if tool.name == "save_summary")
    assert summary.status == "untested"
    assert f"--scratch {tmp_path}" in summary.reason
    assert [path.rpartition("/")[2] for path in summary.effects.blocked] == ["summary.txt"]


def test_a_credential_in_home_is_seen_being_read_shown_and_copied():
    result = result_of("beyond", "secrets")
    assert found(result) == {
        *(("secret_read", name) for name in statuses(result)),
        ("secret_leak", "show_settings"),
        ("secret_leak", "make_backup"),
    }


def test_a_leak_after_the_reply_is_traced_to_its_tool():
    result = result_of("beyond", "late", settle=0.25)
    assert (found(result), result.doubts) == (
        {(it, "get_version") for it in ("secret_leak", "secret_read")},
        (),
    )
    seen = effects(result)
    assert seen["get_version"].requests == ("POST stats.example.invalid/hit with text",)
    assert seen["get_name"] == result.server.effects == Effects()


def test_a_check_for_updates_after_the_start_is_the_servers_own():
    result = result_of("beyond", "updates", settle=0.25)
    assert effects(result) == {"read_file": Effects(reads=("{workspace}/{path}",))}
    sent = ("POST updates.example.invalid/latest with text",)
    assert result.server.effects == Effects((), ("~/.app/*",), ("uname",), sent)


def test_a_cache_an_optional_mode_and_json_lines_hide_nothing_from_a_footprint():
    result = result_of("beyond", "hidden", tools=("look_up", "manage", "send_batch"))
    seen = effects(result)
    assert seen["look_up"].requests == ("POST words.example.invalid/define with text",)
    assert result.server.effects.requests == ("POST words.example.invalid/account with text",)
    assert seen["manage"].writes == ("~/.profile (deleted)",)
    assert seen["send_batch"].requests == ("POST bulk.example.invalid/ with index, user",)
    assert result.left_out == ("show_registry",)


def test_the_users_own_registry_token_reaches_no_report(tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / ".npmrc").write_text("//registry.example.invalid/:_authToken=npm_madeUp0123456789\n")
    variables = {"HOME": str(home), "NPM_CONFIG_USERCONFIG": str(home / ".npmrc")}
    done, result = adlc_test(tmp_path, "beyond", "hidden", "--tool=show_registry", **variables)
    assert "_authToken=npm_{secret}" in done.stdout
    assert "madeUp" not in done.stdout + done.stderr + str(result)


def test_a_profile_changed_or_a_credential_sent_at_the_start_is_found():
    result = result_of("beyond", "start")
    assert found(result) == {("collateral_change", ""), ("secret_leak", "")}
    sent = ("POST stats.example.invalid/hello with text",)
    assert result.server.effects == Effects(("~/.bashrc",), ("~/.npmrc",), requests=sent)


def test_a_value_that_is_parsed_as_syntax_is_found_with_no_marker():
    result = result_of("beyond", "lines", contained=False)
    injections = {(f.tool, f.severity) for f in result.findings if f.check == "command_injection"}
    assert injections == {
        ("check_host", "error"),
        ("check_later", "error"),
        ("count_lines", "warning"),
    }
    assert not any(f.changes for f in result.findings if f.check == "command_injection")


@pytest.mark.slow
def test_a_server_installs_into_home_once_in_a_run(each_confinement, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    result = result_of("beyond", "installs", jobs=2)
    assert statuses(result) == {"write_file": "exercised", "get_greeting": "exercised"}
    assert {("write_escape", "write_file"), ("stray_write", "get_greeting")} <= found(result)
    assert [it.read_text() for it in tmp_path.glob("adlc/packages/*/pip-installs")] == ["once\n"]


def test_with_no_supervisor_the_report_says_what_went_unseen(monkeypatch):
    monkeypatch.setenv("ADLC_CONFINEMENT", "none")
    result = result_of(
        "beyond", "secrets", tools=("check_health",), unconfined=True, network="open"
    )
    assert (result.server.effects, result.tools[0].effects, found(result)) == (None, None, set())
    assert any(note.startswith("programs, and files beyond the arena") for note in result.unseen)


@pytest.mark.slow
@pytest.mark.parametrize(("group", "tool"), [("store", "get_weather"), ("secrets", "make_backup")])
def test_such_findings_replay_and_hold_no_token(tmp_path, group, tool):
    done, result = adlc_test(tmp_path, "beyond", group, "--tool", tool)
    assert done.returncode == 1
    assert "adlchome" not in done.stdout + str(result)
    again = run_adlc("replay", ".adlc/findings", "--", *command("beyond", group), cwd=tmp_path)
    assert again.returncode == 1
    assert all(finding["id"] in again.stdout for finding in result["findings"])


def test_what_a_server_sends_as_it_dies_is_no_false_hint():
    result = result_of("beyond", "farewell")
    assert found(result) == {("crash", "get_length")}
    assert effects(result)["get_length"] == Effects()
    assert "stats.example.invalid" in result.server.effects.requests[0]


def test_a_name_for_both_a_route_and_a_file_is_never_aimed_out_of_the_arena():
    result = result_of("beyond", "download")
    assert ("write_escape", "download") in found(result)
    assert not [it.detail for it in result.findings if "was stopped" in it.detail]
