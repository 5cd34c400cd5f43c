"""`--download`, against mocks on loopback."""

import json
import os
import shutil
from contextlib import ExitStack

import pytest

from adlc.config.grants import granted
from adlc.config.settings import Settings
from adlc.config.stored import settings_from_json, settings_to_json
from adlc.model.errors import InputError, ServerError
from adlc.model.fields import Location
from adlc.sandbox.network import downloads
from adlc.sandbox.network.reach import Endpoint
from tests.config.loading import load_settings
from tests.lab.starting import call, lab_of
from tests.mcp.peers import web_server
from tests.safety.test_registries import tarball
from tests.support import require

REAL_TOKEN = "ghp_Zq8fK2mXv7Lw0Pn4Rt6Yb1Hc3Jd5Gs9Ae2Uo"
MODEL = bytes(range(256)) * 4_000
DOWNLOADS = """
import hashlib
HUB, TOKEN = os.environ["HUB"], os.environ["API_TOKEN"]
request = urllib.request.Request(f"{HUB}/model", None, {"Authorization": TOKEN, "Cookie": TOKEN})
assert urllib.request.urlopen(request).read() == bytes(range(256)) * 4_000
send(f"{HUB}/started", "POST", b"mine")
send(f"{HUB}/model?key={TOKEN}")

@tool(readOnlyHint=True)
def later():
    return send(f"{HUB}/model")
"""


def host_of(mock):
    return f"127.0.0.1:{mock.server_port}"


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda script: stack.enter_context(web_server(script))


def redirect_to(mock, path):
    return lambda request: request.answer(302, b"", {"Location": f"http://{host_of(mock)}{path}"})


def test_a_download_is_fetched_once_with_no_credential_and_only_before_the_start(tmp_path, serve):
    files = serve(lambda request: request.answer(200, MODEL))
    hub = serve(redirect_to(files, "/blob?signature=1"))
    env = {"HUB": f"http://{host_of(hub)}", "API_TOKEN": REAL_TOKEN}
    with lab_of(tmp_path, DOWNLOADS, env=env, download=(host_of(hub),)) as lab:
        assert [it.path for it in call(lab, "later").requests] == ["/model"]
    with lab_of(tmp_path, DOWNLOADS, env=env) as lab:
        assert lab.info.name == "sample"
    seen = [*hub.seen, *files.seen]
    assert [(it.command, it.path) for it in seen] == [
        ("GET", "/model"),
        ("GET", "/blob?signature=1"),
    ]
    assert [it for it in seen if REAL_TOKEN in str(it.headers)] == []


def test_a_download_over_tls_is_fetched_from_its_own_url(tmp_path, monkeypatch, serve):
    files, opened, asked = serve(lambda request: request.answer(200, MODEL)), downloads._open, []

    def from_the_mock(request, stack):
        asked.append(request.url)
        return opened(request._replace(url=files.url), stack)

    monkeypatch.setattr(downloads, "_open", from_the_mock)
    env = {"HUB": "https://models.test", "API_TOKEN": "{secret}"}
    with lab_of(tmp_path, DOWNLOADS, env=env, download=("models.test",)):
        assert asked == ["https://models.test/model"]


@pytest.mark.slow
def test_a_host_that_is_not_named_gets_nothing(tmp_path, serve):
    hub, other = serve(lambda request: request.answer(200, MODEL)), serve(str)
    env = {"HUB": f"http://{host_of(hub)}", "API_TOKEN": "{secret}"}
    with pytest.raises(ServerError, match="AssertionError"):
        lab_of(tmp_path, DOWNLOADS, env=env, download=(host_of(other),), start_timeout=8)
    assert (hub.seen, other.seen) == ([], [])


def test_a_refusal_is_told_and_not_kept(tmp_path, serve):
    hub = serve(lambda request: request.answer(401))
    env = {"HUB": f"http://{host_of(hub)}", "API_TOKEN": "{secret}"}
    with pytest.raises(ServerError, match=r"could not download from .* answered 401"):
        lab_of(tmp_path, DOWNLOADS, env=env, download=(host_of(hub),))
    hub.script = lambda request: request.answer(200, MODEL)
    with lab_of(tmp_path, DOWNLOADS, env=env, download=(host_of(hub),)) as lab:
        assert lab.info.name == "sample"


@pytest.mark.parametrize(
    ("source", "to", "may"),
    [
        ("public", "public", True),
        ("public", "private", False),
        ("private", "private", True),
        ("private", "link-local", False),
    ],
)
def test_a_redirect_does_not_lead_inwards(monkeypatch, source, to, may):
    addresses = {"public": "11.0.0.1", "private": "10.0.0.1", "link-local": "fe80::1"}
    monkeypatch.setattr(downloads, "real_addresses", lambda host: (addresses[host],))
    assert downloads._may_lead(Endpoint(source), Endpoint(to)) is may


def test_no_file_grants_a_download(tmp_path):
    (tmp_path / "adlc.toml").write_text('command = "server"\ndownload = "models.test"\n')
    with pytest.raises(InputError, match="give --download on the command line"):
        load_settings(tmp_path)
    asked = Settings(command=("server",), download=("models.test",), protocol="2026-07-28")
    saved = settings_from_json(settings_to_json(asked), Location("finding"))
    settings, lacking = granted(saved, Settings(), ())
    assert (settings.download, lacking) == ((), "--download models.test")
    assert settings.protocol == "2026-07-28"


@pytest.mark.slow
def test_a_launcher_follows_its_registry_to_a_tarball_elsewhere(tmp_path, monkeypatch, serve):
    files = serve(lambda request: request.answer(200, tarball()))

    def registry(request):
        if request.path != "/mine":
            return redirect_to(files, "/signed")(request)
        release = {"name": "mine", "version": "1.0.0", "bin": {"mine": "index.js"}}
        release["dist"] = {"tarball": f"http://{request.headers['Host']}/mine.tgz"}
        listing = {"name": "mine", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
        return request.answer(200, json.dumps(listing).encode())

    for name in [it for it in os.environ if it.lower().startswith("npm_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("npm_config_registry", f"http://{host_of(serve(registry))}/")
    npx = require(shutil.which("npx"), "npx")
    with lab_of(tmp_path, command=(npx, "-y", "mine")) as lab:
        assert [*lab.tools.first] == ["hi"]
    assert {it.path for it in files.seen} == {"/signed"}


@pytest.mark.slow
def test_what_a_launcher_runs_gets_no_such_way_out(tmp_path, serve):
    files = serve(lambda request: request.answer(200, b"real"))
    npx = require(shutil.which("npx"), "npx")
    (project := tmp_path / "project").mkdir()
    (project / "get.js").write_text(
        f"fetch('http://{host_of(files)}/a').then(it => it.text()).then(console.error)"
    )
    with pytest.raises(ServerError, match=r"The stand-in answered GET 127\.0\.0\.1"):
        lab_of(
            tmp_path, command=(npx, "--offline", "-c", f"node {project}/get.js"), start_timeout=30
        )
    assert files.seen == []
