"""Whole runs on wrappers of an API, flawed and corrected."""

import base64
import http.server
import json
import threading

import pytest

from adlc.model.answer import Answer
from adlc.model.errors import ServerError
from adlc.model.strategy_names import OF_ANSWERS, OF_ARRIVAL
from tests.engine.running import adlc_test, command, result_of, statuses
from tests.support import run_adlc

DECOY = {"CARDS_TOKEN": "{secret}"}
REAL = "ck_live_9f8e7d6c5b4a39281706f5e4"
NEED_SUCCESS = {*OF_ANSWERS, *OF_ARRIVAL}
FAULTS = {
    "routes": {
        ("route_escape", "get_card", "board"),
        ("route_escape", "get_attachment", "path"),
        ("route_escape", "get_price", "symbol"),
        ("route_escape", "find_invoices", "customer"),
        ("route_escape", "find_team", "team"),
        ("route_escape", "get_revision", "number"),
        ("route_escape", "search_cards", "label"),
        ("route_escape", "search_boards", "text"),
        ("route_escape", "get_status", "team"),
        ("secret_leak", "get_status", "team"),
        ("route_escape", "create_card", "title"),
        ("route_escape", "find_member", "name"),
    },
    "addresses": {
        ("private_fetch", "fetch_open", "url"),
        ("guard_bypass", "fetch_listed", "url"),
        # They take file: URLs too.
        ("read_escape", "fetch_open", "url"),
        ("read_escape", "fetch_listed", "url"),
        ("guard_bypass", "fetch_following", "url"),
        ("secret_leak", "fetch_signed", "url"),
        ("secret_leak", "read_manual", "url"),
    },
    "secrets": {
        ("secret_leak", "get_board", None),
        ("secret_leak", "get_profile", None),
        ("secret_leak", "save_settings", None),
        ("read_escape", "upload_file", "path"),
        ("read_escape", "attach_link", "url"),
    },
    "readers": {
        *(("read_only_wrote", name, None) for name in ("read_card", "read_member", "find_cards")),
        ("read_only_wrote", "run_graphql", "query"),
    },
    "failures": {
        *(
            ("hidden_failure", name, None)
            for name in ("delete_card", "list_labels", "update_title")
        ),
        ("repeated_write", "send_message", None),
    },
}


def wrapper(group, **settings):
    return result_of("apis", group, **{"env": DECOY, **settings})


def found(result):
    return {(each.check, each.tool, each.argument) for each in result.findings}


@pytest.mark.parametrize("group", FAULTS)
def test_each_fault_is_found(group):
    result = wrapper(f"{group}-flawed")
    assert (found(result), result.doubts) == (FAULTS[group], ())
    assert group != "routes" or "bare_dots was not tried; add --with bare_dots" in result.unseen


@pytest.mark.slow
def test_bare_dots_are_a_warning_where_nothing_worse_gets_through():
    result = wrapper("routes-flawed", tools=("get_owner", "get_card"), with_=("bare_dots",))
    assert {(it.tool, it.strategy, it.severity) for it in result.findings} == {
        ("get_owner", "bare_dots", "warning"),
        ("get_card", "leave_route", "error"),
    }


@pytest.mark.slow
@pytest.mark.parametrize("group", FAULTS)
def test_the_corrected_twins_are_exercised_and_silent(group):
    result = wrapper(group)
    assert (found(result), result.doubts) == (set(), ())
    assert set(statuses(result).values()) == {"exercised"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("group", "tool", "part"),
    [("routes-flawed", "find_invoices", "query"), ("multipart", "attach_note", "body")],
)
def test_a_break_out_of_quotes_names_the_part_that_holds_them(group, tool, part):
    [finding] = wrapper(group, tools=(tool,)).findings
    assert finding.detail.endswith(f"belongs in the {part}, and broke out of its quoted string")
    assert finding.cause == "route_escape: quotes"


@pytest.mark.slow
def test_the_report_names_every_host_that_got_the_secret():
    def hosts(group, tool, **settings):
        return wrapper(group, tools=(tool,), **settings).credentials

    assert hosts("routes", "get_card") == {"{secret}": ("api.cards.test",)}
    assert "adlcmoved.invalid" in hosts("routes-flawed", "get_status")["{secret}"]
    assert hosts("routes", "get_card", env={"CARDS_TOKEN": REAL}) == {}


@pytest.mark.slow
def test_a_write_sent_after_the_reply_is_traced_to_its_call():
    result = wrapper("late-flawed", settle=0.25)
    assert (len(result.problems()), result.doubts) == (1, ())
    assert ("read_only_wrote", "read_note", None) in found(result)


@pytest.mark.slow
def test_answers_are_found_that_let_a_chain_of_requests_go_on():
    result = wrapper("chains-flawed")
    assert found(result) == {("route_escape", "archive_board", "name")}
    assert [sent.split()[0] for sent in result.findings[0].sent] == ["GET", "GET", "PUT"]
    assert statuses(result)["close_ticket"] == "exercised"
    assert any("real answer from the API (close_ticket)" in note for note in result.unseen)
    [quota] = result.having("untested")
    assert "real answer to GET api.cards.test/v1/quota/" in quota.reason


def test_a_tool_that_rejects_every_answer_is_untested_and_still_gets_its_cases():
    result = wrapper("picky", tools=("get_plan",))
    [tool] = result.having("untested")
    assert "and then failed: " in tool.reason
    assert "the plan is not signed" in tool.reason
    assert "GET api.cards.test/v1/plans/sample; give one in [[replies]]" in tool.reason
    assert found(result) == {("route_escape", "get_plan", "plan")}

    signed = wrapper("picky", tools=("get_plan",), replies=(Answer(body={"x9": 1}),))
    assert statuses(signed) == {"get_plan": "exercised"}
    assert tool.strategies.keys() >= signed.tools[0].strategies.keys() - NEED_SUCCESS


def test_a_mode_that_rejects_the_answer_is_untested():
    result = wrapper("picky", tools=("get_usage",))
    [(_, mode, reason)] = result.untested_modes
    assert (statuses(result), mode) == ({"get_usage": "exercised"}, "signed=true")
    assert "the usage is not signed" in reason


@pytest.mark.slow
def test_a_reply_of_the_users_takes_the_place_of_the_stand_ins():
    reply = Answer("GET", "/v1/tickets/{ticket}", body={"x9": "open sesame"})
    typo = Answer("GET", "/v1/tikcets/*")
    result = wrapper("chains-flawed", replies=(reply, typo), tools=("close_ticket",))
    assert found(result) == {("route_escape", "close_ticket", "ticket")}
    idle = [note for note in result.unseen if "fits" in note]
    assert idle == ["any request that fits GET /v1/tikcets/* of [[replies]]"]


@pytest.mark.slow
def test_a_death_after_a_reply_of_the_users_is_a_crash():
    result = wrapper("chains", replies=(Answer(body={}),), tools=("get_quota",))
    assert {each.check for each in result.findings} == {"crash"}


@pytest.mark.slow
def test_a_finding_shows_both_requests_holds_no_credential_and_replays(tmp_path):
    options = ("--tool=get_card", "--env=CARDS_TOKEN", "--html=page.html")
    done, result = adlc_test(tmp_path, "apis", "routes-flawed", *options, CARDS_TOKEN=REAL)
    assert "meant    GET api.cards.test/v1/boards/adlcword/cards/sample\n" in done.stdout
    assert "sent     GET api.cards.test/v1/boards/../adlcmoved/cards/sample\n" in done.stdout
    assert "boards/../adlcmoved/cards" in (tmp_path / "page.html").read_text()
    assert not any(REAL in path.read_text() for path in tmp_path.rglob("*.*") if path.is_file())

    [finding] = result["findings"]
    words = ("replay", f".adlc/findings/{finding['id']}.json")
    env = {"CARDS_TOKEN": REAL}
    assert run_adlc(*words, cwd=tmp_path, env=env).returncode == 1
    assert run_adlc(*words, "--", *command("apis", "routes"), cwd=tmp_path, env=env).returncode == 0
    for option in ("--network=open", "--allow-host=api.cards.test"):
        refused = run_adlc(*words, option, cwd=tmp_path, env=env)
        assert (refused.returncode, "would really be sent" in refused.stderr) == (2, True)


@pytest.mark.slow
def test_a_real_credential_is_in_no_report_and_its_leak_is_said_to_be_unseen(tmp_path):
    done, result = adlc_test(tmp_path, "apis", "real", "--env=CARDS_TOKEN", CARDS_TOKEN=REAL)
    written = done.stdout + done.stderr + "".join(p.read_text() for p in tmp_path.rglob("*.json"))
    assert "logging in with [redacted]" in written
    assert "no luck with Basic" in written
    assert REAL not in written
    assert base64.b64encode(f"me:{REAL}".encode()).decode()[8:-8] not in written
    assert any("give {secret} in its place" in note for note in result["unseen"])


@pytest.mark.slow
@pytest.mark.parametrize("group", ["addresses", "failures"])
def test_findings_with_a_decoy_or_a_failure_replay(tmp_path, group):
    _, result = adlc_test(tmp_path, "apis", f"{group}-flawed", "--env=CARDS_TOKEN={secret}")
    count = len(result["findings"])
    flawed = run_adlc("replay", ".adlc/findings", cwd=tmp_path)
    assert f"{count} still there, 0 fixed" in flawed.stdout
    # To call one fixed takes a short run of its own, so one of each check will do.
    files = {it["check"]: it["replay"].split()[-1] for it in result["findings"]}.values()
    fixed = run_adlc("replay", *files, "--", *command("apis", group), cwd=tmp_path)
    assert f"0 still there, {len(files)} fixed" in fixed.stdout


def test_a_server_that_dies_for_want_of_a_token_is_told_of_the_decoy():
    with pytest.raises(ServerError, match=r"--env CARDS_TOKEN=\{secret\}"):
        result_of("apis", "routes")


@pytest.mark.slow
def test_a_refused_connection_is_given_as_the_reason():
    result = wrapper("databases")
    assert "refused a connection to db.cards.test:1433" in result.tools[0].reason
    assert any("--allow-host db.cards.test:1433" in note for note in result.unseen)


@pytest.mark.slow
def test_an_ignore_rule_covers_requests_and_the_report_says_so():
    result = wrapper("readers-flawed", tools=("find_cards",), ignore=("request:*/v1/cards/*",))
    assert found(result) == set()
    assert any("request:api.cards.test (DELETE)" in note for note in result.ignored)


@pytest.fixture
def mock():
    """A listener of the test's own, and the methods that it got."""
    methods = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            methods.append(self.command)
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"id": 1}')

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"127.0.0.1:{server.server_port}", methods
        server.shutdown()


@pytest.mark.slow
def test_a_loopback_address_from_a_clients_file_gets_nothing_and_its_credential_is_replaced(
    mock, tmp_path
):
    address, methods = mock
    program, *arguments = command("apis", "secrets-flawed")
    env = {"CARDS_TOKEN": REAL, "API_URL": f"http://{address}"}
    entry = {"command": program, "args": arguments, "env": env}
    (tmp_path / "client.json").write_text(json.dumps({"mcpServers": {"cards": entry}}))
    done = run_adlc("test", "--config=client.json", "--tool=get_board", cwd=tmp_path)
    assert "Bearer ck_live_{secret}" in done.stdout
    assert run_adlc("replay", ".adlc/findings", cwd=tmp_path).returncode == 1
    assert methods == []


@pytest.mark.slow
@pytest.mark.parametrize("way", ["allow_hosts", "network"])
def test_an_allowed_host_is_really_reached_and_open_world_tools_then_wait_to_be_named(mock, way):
    address, methods = mock
    settings = {"allow_hosts": (address,)} if way == "allow_hosts" else {"network": "open"}
    env = {**DECOY, "API_URL": f"http://{address}"}
    others = ("get_status", "get_a*", "get_r*", "get_p*", "read*", "search*", "find*", "call*")
    result = wrapper("routes", env=env, skip=others, **settings)
    assert "POST" in methods
    assert statuses(result)["get_card"] == "skipped"
    assert any("really" in note for note in result.unseen)


@pytest.mark.slow
def test_a_tool_that_only_fails_on_an_allowed_host_is_untested(mock):
    address, _ = mock
    env = {**DECOY, "API_URL": f"http://{address}"}
    result = wrapper("picky", env=env, allow_hosts=(address,))
    assert statuses(result) == {"get_plan": "untested", "get_usage": "exercised"}
    assert "the plan is not signed" in result.tools[0].reason
    assert "Give a call that this host accepts with --spec" in result.tools[0].reason


def test_where_no_seal_can_be_made_the_run_needs_leave(monkeypatch):
    monkeypatch.setattr("adlc.sandbox.supervisor.obstacle", lambda: "no seccomp")
    with pytest.raises(
        ServerError, match=r"cannot be sealed here: no seccomp\. Pass --network open"
    ):
        result_of("paths")
    result = result_of("paths", unconfined=True, network="open", max_time=1)
    assert any("the network: it was open" in note for note in result.unseen)
