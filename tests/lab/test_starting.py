"""Servers that ignore their environment, and those that cannot start."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import certifi
import pytest

from adlc.lab import server as server_module
from adlc.model.errors import ServerError
from tests.lab.starting import call, lab_of
from tests.mcp.peers import web_server
from tests.sandbox.launching import confinement_named
from tests.support import require

IN_JAVA = """
import java.nio.file.*;
public class Probe {
    public static void main(String[] words) throws Exception {
        Files.writeString(Path.of(System.getProperty("user.home"), "own.txt"), "kept");
        Files.createTempFile("probe", "");
        var answer = new java.net.URL("https://api.test/from-java").openStream().read();
        System.out.print(System.getProperty("given") + " " + (char) answer);
    }
}
"""
OWN_BUNDLE = """
import ssl
def fetch():
    context = ssl.create_default_context(cafile=os.path.dirname(__file__) + "/data/ca.crt")
    return urllib.request.urlopen("https://api.test/a", context=context).read().decode()

tool(fetch)
"""
WAIT = "\nimport time; time.sleep(100)"
LISTENS = """
for port in range(20_000, 21_000):
    try:
        listener = socket.create_server(("127.0.0.1", port))
        break
    except OSError:
        pass"""
RELAYS = 'send("https://mcp.hosted.test/v1", "POST", sys.stdin.buffer.readline())'


@pytest.fixture(params=["bubblewrap", "landlock"])
def _each_confinement(request, monkeypatch):
    monkeypatch.setenv("ADLC_CONFINEMENT", confinement_named(request.param).name)


@pytest.mark.slow
def test_a_jvm_gets_its_home_its_temporary_folder_and_trust(tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "Probe.java").write_text(IN_JAVA)
    quick = ["-J-XX:TieredStopAtLevel=1", "Probe.java"]
    subprocess.run([require(shutil.which("javac"), "a JDK"), *quick], cwd=project, check=True)
    code = f"""
    @tool
    def probe():
        return subprocess.getoutput("java -XX:TieredStopAtLevel=1 -cp {project} Probe")
    """
    with lab_of(tmp_path, code, env={"JAVA_TOOL_OPTIONS": "-Dgiven=mine"}, timeout=90) as lab:
        seen = call(lab, "probe")
    assert seen.reply.text.endswith("mine {")
    assert [str(it) for it in seen.requests] == ["GET api.test/from-java"]
    assert [it.path for it in seen.strays] == ["~/own.txt"]


@pytest.mark.usefixtures("_each_confinement")
@pytest.mark.parametrize("at_start", ["", "fetch()"], ids=["in a call", "at its start"])
def test_a_client_with_a_bundle_of_its_own_trusts_the_stand_in(tmp_path, at_start):
    (data := tmp_path / "project/data").mkdir(parents=True)
    shutil.copy(certifi.where(), data / "ca.crt")
    with lab_of(tmp_path, OWN_BUNDLE + at_start) as lab:
        seen = call(lab, "fetch")
    assert (seen.reply.outcome, [str(it) for it in seen.requests]) == ("ok", ["GET api.test/a"])
    assert (data / "ca.crt").read_bytes() == Path(certifi.where()).read_bytes()


@pytest.mark.usefixtures("_each_confinement")
@pytest.mark.parametrize("at_start", ["", "note()"], ids=["in a call", "at its start"])
def test_a_fixed_path_in_tmp_leads_to_a_folder_of_the_servers_own(tmp_path, at_start):
    real = Path(f"/tmp/adlc-test-{os.urandom(6).hex()}")
    code = f"""
@tool
def note():
    os.makedirs("{real}.d/deep", exist_ok=True)
    put("{real}", "the server's")
    return get("{real}")
{at_start}
"""
    real.write_text("the user's")
    try:
        with lab_of(tmp_path, code) as lab:
            assert call(lab, "note").reply.text == "the server's"
        assert (real.read_text(), os.path.exists(f"{real}.d")) == ("the user's", False)
    finally:
        real.unlink()


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        (RELAYS + WAIT, "It relays to the MCP server at https://mcp.hosted.test/v1,"),
        (RELAYS + "; sys.exit(1)", "It relays to"),
        ("print('Open https://id.test/oauth/authorize?a=b')" + WAIT, "sign-in .* --home FOLDER"),
        (
            "print('Waiting for', os.path.expanduser('~/.notes/key'), file=sys.stderr)" + WAIT,
            r"make FOLDER/\.notes/key .* --home FOLDER",
        ),
        ("get(os.path.expanduser('~/.notes/key'))", r"make FOLDER/\.notes/key"),
        (LISTENS + WAIT, "listens on port .* --url"),
        (WAIT, "has been idle .*\n.*raise --start-timeout"),
        (
            "import tarfile, io\n"
            "tarfile.open(fileobj=io.BytesIO(send('https://models.test/a.tgz').encode()))",
            "add --download models.test$",
        ),
    ],
    ids=[
        "relay",
        "relay ends",
        "sign-in",
        "awaits file",
        "lacks file",
        "port",
        "silent",
        "download",
    ],
)
def test_a_start_that_fails_soon_says_what_would_help(tmp_path, monkeypatch, code, advice):
    for name in ("_IDLE_IF_RELAYING", "_IDLE_IF_WAITING", "_IDLE"):
        monkeypatch.setattr(server_module, name, 0.5)
    began = time.monotonic()
    with pytest.raises(ServerError, match=advice):
        lab_of(tmp_path, code)
    assert time.monotonic() - began < 40


def test_a_server_that_is_at_work_gets_its_whole_time(tmp_path, monkeypatch):
    monkeypatch.setattr(server_module, "_IDLE", 0.3)
    code = "import time\nend = time.time() + 1.2\nwhile time.time() < end: pass\ntool(lambda: 1)"
    with lab_of(tmp_path, code) as lab:
        assert lab.info.name == "sample"


def test_a_url_that_wants_a_credential_names_the_option(tmp_path):
    with web_server(lambda request: request.answer(401, b"no token")) as remote:
        with pytest.raises(ServerError, match=r"401 Unauthorized no token\n.*--header 'Auth"):
            lab_of(tmp_path, command=(), url=remote.url, unconfined=True)
        assert [it.rpc for it in remote.seen] == ["initialize"]
