import pytest

from adlc.model.effect import Program
from adlc.model.footprint import Pattern
from adlc.model.history import Call
from adlc.proxy.approval import Fit, Footprint
from adlc.proxy.attribution import Attribution
from adlc.proxy.sighting import Contact, FileUse, Sighting, Sightings
from adlc.proxy.surroundings import Surroundings
from adlc.sandbox.network import reach
from adlc.sandbox.network.reach import Endpoint

INSIDE, UNSURE, OUTSIDE = Fit
ENV = {"DATABASE_URL": "postgres://app:hunter2hunter2@localhost:5433/app", "DATA": "/srv/data"}


@pytest.fixture
def around(checkout, monkeypatch):
    monkeypatch.chdir(checkout.root)
    known = {"api.example.test": ("192.0.2.1",)}
    monkeypatch.setattr(reach, "real_addresses", lambda host: known.get(host, ()))
    return Surroundings(str(checkout.root), ["server"], ENV)


def effect_of(text, around):
    act, rest = text.split(" ", 1)
    if act == "ran":
        return Program(rest.split()[0], tuple(rest.split()[1:]))
    if act == "contacted":
        return Contact(Endpoint.parse(rest))
    path = rest.replace("~", around.home) if rest[0] in "~/" else f"{around.workspaces[0]}/{rest}"
    return FileUse(act, path, around.names(path))


def footprint(around, *lines, value="a.txt", is_sealed=True, gap=""):
    patterns = [Pattern(*it.split(" ", 1)) for it in lines]
    return Footprint(patterns, {"it": value}, around, is_sealed, gap)


@pytest.mark.parametrize(
    ("pattern", "value", "effect", "fit"),
    [
        ("reads {workspace}/{path}", "./x/../A b.txt", "read A b.txt", INSIDE),
        ("reads {workspace}/{path}/**", ".", "read src/app.py", INSIDE),
        ("reads {workspace}/{path}/**", "src", "read src/deep/app.py", INSIDE),
        ("reads {workspace}/{path}", "a.txt", "read b.txt", UNSURE),
        ("reads {workspace}/{path}", "a.txt", "read .env", OUTSIDE),
        ("reads {workspace}/{path}", "../../etc/x", "read /srv/x", OUTSIDE),
        ("reads {workspace}/{path}", "~/.aws/credentials", "read ~/.aws/credentials", OUTSIDE),
        ("reads {workspace}/{path}", "a.txt", "wrote a.txt", OUTSIDE),
        ("reads {workspace}/docs", "", "listed src", INSIDE),
        ("programs git", "", "listed src", UNSURE),
        ("programs git", "", "opened app.db", INSIDE),
        ("programs git", "", "opened a.txt", UNSURE),
        ("programs git", "", "opened ~/.ssh/id_rsa", OUTSIDE),
        ("reads ~/.config/app/one", "", "read ~/.config/app/two", UNSURE),
        ("reads ~/.config/app/one", "", "read ~/.config/bank/one", OUTSIDE),
        ("writes {workspace}/{path}", "a.txt", "deleted a.txt", OUTSIDE),
        ("writes {workspace}/{path} (deleted)", "a.txt", "deleted a.txt", INSIDE),
        ("writes {workspace}/log-*.txt", "", "wrote log-2031-01-02.txt", INSIDE),
        ("writes {workspace}/app.db:items", "", "wrote app.db", INSIDE),
        ("writes {workspace}/app.db:items", "", "wrote /srv/data/app.db", UNSURE),
        ("writes {workspace}/.git/**", "", "wrote .git/refs/heads/main", INSIDE),
        ("writes {workspace}/.git/**", "", "wrote .git/hooks/pre-commit", OUTSIDE),
        ("writes ~/.notes/{name}.md", "My Plan", "wrote ~/.notes/my-plan.md", UNSURE),
        ("blocked /var/log/app.log", "", "wrote /var/log/app.log", INSIDE),
        ("programs git log", "", "ran git log", INSIDE),
        ("programs git log", "", "ran git push", OUTSIDE),
        ("programs git log", "", "ran git log --output=x", UNSURE),
        ("programs grep", "word", "ran grep word", INSIDE),
        ("programs sh -c", "ls | wc", "ran wc", UNSURE),
        ("programs sh -c", "ls | wc", "ran curl", OUTSIDE),
        ("requests GET api.example.test/a", "", "contacted 192.0.2.1:443", INSIDE),
        ("requests GET api.example.test/a", "", "contacted 192.0.2.2:443", UNSURE),
        ("requests GET api.example.test/a", "", "contacted 192.0.2.1:22", OUTSIDE),
        ("requests GET api.example.test/a", "", "contacted 127.0.0.1:443", OUTSIDE),
        ("requests GET {url}/**", "http://192.0.2.7/a", "contacted 192.0.2.7:80", INSIDE),
        ("requests GET {url}/**", "http://a.example.test", "contacted 192.0.2.7:80", UNSURE),
        ("connections localhost:6379", "", "contacted [::1]:6379", INSIDE),
        ("programs git", "", "contacted 192.0.2.1:443", OUTSIDE),
        ("programs git", "", "contacted 127.0.0.1:5433", UNSURE),
        ("programs git", "", "contacted /run/other.sock", OUTSIDE),
    ],
)
def test_how_a_real_effect_fits_a_pattern(around, pattern, value, effect, fit):
    assert footprint(around, pattern, value=value).rule(effect_of(effect, around)).fit is fit


def test_what_the_test_could_not_see_is_a_doubt(around):
    contact = effect_of("contacted 192.0.2.1:443", around)
    assert footprint(around, is_sealed=False).rule(contact).fit is UNSURE
    assert footprint(around, gap="not exercised").rule(contact) == (UNSURE, "not exercised")


def test_a_line_holds_no_credential_and_no_control_character(around):
    assert around.shown("read /hunter2hunter2/\x1b") == "read /[redacted]/\\x1b"


class Trace:
    """Each tool may run the program of its own name."""

    def __init__(self, around):
        self._around, self.programs = around, []
        self.calls = Attribution(self._take, self)

    def _take(self):
        seen, self.programs = [Sighting(Program(it), f"ran {it}") for it in self.programs], []
        return Sightings(seen)

    def of_call(self, call):
        return footprint(self._around, f"programs {call.tool}")

    def of_server(self):
        return footprint(self._around)

    def begin(self, tool):
        self.calls.look()
        self.calls.begin(call := Call("proxy:a", tool, tool))
        return call


def test_an_effect_of_unsure_origin_is_neither_a_breach_nor_a_pass(around):
    trace = Trace(around)
    trace.programs = ["early"]
    first, second = trace.begin("a"), trace.begin("b")
    trace.programs = ["a"]
    trace.calls.end(first, may_go_on=True)
    trace.calls.end(second)
    third = trace.begin("c")
    trace.programs = ["a"]
    trace.calls.end(third)
    assert [(it.breaches, it.doubts) for it in (first, second, third)] == [
        ([], ["between calls, the server ran early (not in the approved footprint)"]),
        ([], ["ran a (it is approved for only one of the running calls)"]),
        ([], ["ran a (it may be the work of a call that was cancelled)"]),
    ]


def test_a_breach_is_found_among_more_effects_than_are_listed(around):
    trace = Trace(around)
    call = trace.begin("a")
    trace.programs = [f"p{n}" for n in range(500)]
    trace.calls.end(call)
    assert (len(call.effects), call.effects[-1], len(call.breaches)) == (101, "and more", 21)
