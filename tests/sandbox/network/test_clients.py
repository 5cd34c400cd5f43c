"""Real HTTP clients inside the seal. Each posts "sent" to every URL, and prints the answers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import certifi
import pytest

from adlc.model.answer import Answer
from benches.servers import install
from tests.sandbox.launching import eventually, output
from tests.support import ROOT, require

URLS = ["https://api.test/a?b=c", "http://plain.test/d", "https://api.test:8443/e"]
BY_URLLIB = """
from urllib.request import urlopen
def answer(url): return urlopen(url, b"sent").read().decode()
"""
BY_AIOHTTP = """
import asyncio, aiohttp
async def post(url):
    connector = aiohttp.TCPConnector(resolver=aiohttp.%s())
    async with aiohttp.ClientSession(connector=connector) as session:
        return await (await session.post(url, data=b"sent")).text()
def answer(url): return asyncio.run(post(url))
"""
IN_PYTHON = {
    "urllib": BY_URLLIB,
    "httpx": "import httpx\nanswer = lambda url: httpx.post(url, content=b'sent').text",
    "requests": "import requests\nanswer = lambda url: requests.post(url, b'sent').text",
    "aiohttp": BY_AIOHTTP % "ThreadedResolver",
    "aiohttp with aiodns": BY_AIOHTTP % "AsyncResolver",
}
IN_NODE = {
    "fetch": "(url) => fetch(url, { method: 'POST', body: 'sent' }).then((got) => got.text())",
    "axios": "(url) => require('axios').post(url, 'sent').then((got) => got.data)",
}
DISTRUSTING_PYTHON = f"""
import ssl, sys
from urllib.request import urlopen
for url in sys.argv[1:-1]:
    urlopen(url).read()
try:
    urlopen(sys.argv[-1], context=ssl.create_default_context(cafile={certifi.where()!r}))
except OSError as error:
    print(error)
"""
DISTRUSTING_NODE = """
const [urls, ca] = [process.argv.slice(1), require("tls").rootCertificates[0]];
const last = urls.pop();
Promise.all(urls.map((url) => fetch(url))).then(() =>
  require("https").get(last, { ca }).on("error", (error) => console.log(error.message)));
"""


def node(code):
    return [require(shutil.which("node"), "node"), "-e", code]


def go_client(folder):
    go = require(shutil.which("go", path=ROOT / ".cache/go/bin"), "Go, which .ci/run installs")
    env = {"GOCACHE": str(ROOT / ".cache/go-build"), "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    # With no optimising, the standard library compiles sooner.
    flags = ["-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w", "-o", folder / "client"]
    source = Path(__file__).with_name("client.go")
    subprocess.run([go, "build", *flags, source], env=os.environ | env, check=True)
    return [folder / "client"]


@pytest.fixture(params=[*IN_PYTHON, *IN_NODE, "curl", "go"])
def client(request, tmp_path):
    """Its command, to which URLs are added, and its variables."""
    name = request.param
    if name in IN_PYTHON:
        code = f"{IN_PYTHON[name]}\nimport sys; print(*map(answer, sys.argv[1:]), sep='')"
        # Otherwise every library would be compiled afresh, into the test's empty cache.
        return [sys.executable, "-B", "-c", code], {"PYTHONPYCACHEPREFIX": ""}
    if name in IN_NODE:
        words = node(
            f"(async () => {{ for (const url of process.argv.slice(1)) "
            f"process.stdout.write(await ({IN_NODE[name]})(url)) }})()"
        )
        if name == "axios":
            return words, {"NODE_PATH": str(install("npm", "axios@1.13.2") / "node_modules")}
        return words, {}
    if name == "curl":
        return [require(shutil.which("curl"), "curl"), "-sS", "-d", "sent"], {}
    return go_client(tmp_path), {}


@pytest.mark.slow
def test_a_client_gets_the_stand_ins_answer_and_is_recorded(start, client, new_seal):
    (words, env), seal = client, new_seal(Answer(body="answered;"))
    assert output(start([*words, *URLS], env=env, seal=seal)) == "answered;" * 3
    requests, refused = seal.traffic.sent()
    assert list(map(str, requests)) == [f"POST {url.partition('//')[2]} sent" for url in URLS]
    assert (refused, seal.traffic.notes) == ((), {})


def test_the_stand_in_is_trusted_beside_the_real_authorities(start, confinement, new_seal, listen):
    seal = new_seal(Answer(body="answered"), hosts=(listen().endpoint,))
    words = [require(shutil.which("curl"), "curl"), "-sS", URLS[0]]
    assert output(start(words, confinement, seal=seal)) == "answered"


@pytest.mark.parametrize("earlier", [[], ["https://other.test/"]], ids=["first", "after another"])
@pytest.mark.parametrize("language", ["python", "node"])
def test_a_client_with_its_own_authorities_is_reported_with_the_cause(
    start, new_seal, language, earlier
):
    in_python = [sys.executable, "-B", "-S", "-c", DISTRUSTING_PYTHON]
    words, seal = in_python if language == "python" else node(DISTRUSTING_NODE), new_seal()
    server = start([*words, *earlier, URLS[0]], env={"PYTHONPYCACHEPREFIX": ""}, seal=seal)
    assert "certificate" in output(server)
    [note] = eventually(lambda: seal.traffic.notes, 5)
    assert "api.test:443: it does not trust the stand-in's certificate" in note
    assert "its own list of trusted CAs" in note
    assert len(seal.traffic.sent()[0]) == len(earlier)
