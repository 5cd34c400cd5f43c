"""Every address here is that of a listener which the test, or its server, has started."""

import errno
import json
import os
import re
import socket
import subprocess
import sys
import sysconfig
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from adlc import _native
from adlc.sandbox.network.reach import Endpoint
from tests.sandbox.launching import confinement_named, eventually, first_line, output, python
from tests.support import ROOT, require

HERE = Path(__file__).parent
NOBODY = 65534
# For the address of the root, which names nobody.
QUERY = bytes.fromhex("0001 0100 0001 0000 0000 0000 00 0001 0001")

ASK = """
import http.client, socket, sys
def ask(method, host, port, target="/", through=None):
    connection = http.client.HTTPConnection(*(through or (host, port)), timeout=20)
    if through:
        connection.set_tunnel(host, port)
    connection.request(method, target)
    return connection, answer(connection)
def answer(connection):
    response = connection.getresponse()
    response.read()
    return "stand-in" if response.getheader("cache-control") else "real"
"""
OWN_LISTENERS = """
import os
from socket import *
def reached(family, kind, address, host=None):
    listener, client = socket(family, kind), socket(family, kind)
    listener.settimeout(5), client.settimeout(5)
    listener.bind(address)
    address = (host, listener.getsockname()[1]) if host else address
    if kind == SOCK_STREAM:
        listener.listen()
        client.connect(address)
        client.send(b"own")
        return listener.accept()[0].recv(3)
    if family == AF_UNIX:
        client.bind("")
    client.sendto(b"own", address)
    listener.sendto(*listener.recvfrom(3))
    return client.recv(3)
for kind in (SOCK_STREAM, SOCK_DGRAM):
    name = os.urandom(8).hex()
    for bound in ("127.0.0.1", "0.0.0.0"):
        print(reached(AF_INET, kind, (bound, 0), "127.0.0.1").decode())
    # Node fills the rest of an abstract name with zeros.
    padded = f"\\0{name}".ljust(108, "\\0")
    for path in (name, f"{os.environ['TMPDIR']}/tmp-{name}", f"\\0{name}", padded):
        print(reached(AF_UNIX, kind, path).decode())
"""


@pytest.fixture
def shared():
    """A folder that any user can enter, with a path short enough for a Unix socket."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def outside(listen, shared):
    """Listeners of every kind, by the names that ways.py knows."""
    made = {
        "tcp": listen(),
        "udp": listen(kind=socket.SOCK_DGRAM),
        "path": listen(f"{shared}/stream"),
        "abstract": listen(f"\0{shared}/stream"),
        "datagram path": listen(f"{shared}/datagram", socket.SOCK_DGRAM),
        "abstract datagram": listen(f"\0{shared}/datagram", socket.SOCK_DGRAM),
    }
    for path in shared.iterdir():
        path.chmod(0o777)
    with suppress(OSError):  # Containers often have no IPv6.
        made |= {"tcp6": listen(("::1", 0)), "udp6": listen(("::1", 0), socket.SOCK_DGRAM)}
    return made


@pytest.fixture
def name_server(listen):
    address = "127.53.{}.{}".format(*os.getpid().to_bytes(4)[2:])
    try:
        return listen((address, 53), socket.SOCK_DGRAM)
    except OSError:
        pytest.skip("needs to listen on port 53")


def every_way(listeners, interpreter=sys.executable):
    addresses = json.dumps({name: each.address for name, each in listeners.items()})
    code = f"import sys; sys.path[0] = {str(HERE)!r}; import ways; ways.main({addresses!r})"
    return [interpreter, "-B", "-S", "-c", code]


def heard(listeners):
    return [piece for each in listeners.values() for piece in each.heard()]


def test_with_no_seal_every_way_gets_through(start, confinement, outside):
    tried = json.loads(output(start(every_way(outside), confinement)))
    arrived = re.findall(r"\[(.*?)\]", b"".join(heard(outside)).decode("latin-1"))
    assert sorted(arrived) == sorted(name.replace(" ", "-") for name in tried)
    assert {"child udp sendmmsg", "mapped tcp sendto", "udp query"} < tried.keys()


def test_no_way_gets_through_the_seal(start, confinement, outside, new_seal):
    seal = new_seal()
    tried = json.loads(output(start(every_way(outside), confinement, seal=seal)))
    assert heard(outside) == []
    assert set(tried.values()) == {"stand-in", "ENOTSUP", "ENETUNREACH", "EACCES"}
    refused = {each.path for each in seal.traffic.sent()[1]}
    abstract = outside["abstract"].address.replace("\0", "@")
    assert {f"{outside['udp'].endpoint} (UDP)", outside["path"].address, abstract} < refused


def test_once_the_supervisor_is_dead_nothing_is_reached(
    start, confinement, outside, new_seal, monkeypatch
):
    monkeypatch.setattr(_native, "supervise", lambda *_: None)
    seal = new_seal(hosts=(outside["tcp"].endpoint,))
    tried = json.loads(output(start(every_way(outside), confinement, seal=seal)))
    assert heard(outside) == []
    assert set(tried.values()) == {"ENOSYS"}


def test_the_seal_holds_for_an_ordinary_user_with_no_namespaces(outside, shared):
    confinement_named("landlock")
    paths = os.pathsep.join([str(ROOT / "python"), sysconfig.get_path("platlib")])
    options = {"env": {"PATH": os.defpath, "PYTHONPATH": paths, "HOME": str(shared)}, "cwd": shared}
    if os.geteuid() == 0:
        options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def run(*words):
        return subprocess.run(words, capture_output=True, text=True, timeout=60, **options)

    def works(interpreter):
        with suppress(OSError):
            return run(interpreter, "-c", "import adlc.sandbox.network.seal").returncode == 0

    # Root's own Python may be in a home that nobody else can enter.
    usable = next(filter(works, [sys.executable, "/usr/bin/python3"]), None)
    require(usable, "a Python that an ordinary user can run")
    done = run(usable, HERE / "like_docker.py", *every_way(outside, usable))
    assert done.returncode == 0, done.stderr
    assert heard(outside) == []
    tried = json.loads(done.stdout)
    assert set(tried.values()) == {"stand-in", "ENOTSUP", "ENETUNREACH", "EACCES"}
    assert run(*every_way(outside, usable)).returncode == 0
    assert len(list(filter(None, heard(outside)))) == len(tried)


def test_io_uring_is_missing_inside_the_seal(start, confinement, new_seal):
    code = (
        "import ctypes; libc = ctypes.CDLL(None, use_errno=True); "
        "print(libc.syscall(425, 1, ctypes.create_string_buffer(120)) < 0 and ctypes.get_errno())"
    )
    if output(start(python(code))) != "False":
        pytest.skip("io_uring is off here anyway")
    assert output(start(python(code), confinement, seal=new_seal())) == str(errno.ENOSYS)


@pytest.mark.slow
@pytest.mark.parametrize("is_inherited", [True, False], ids=["inherited", "by --env"])
def test_a_proxy_in_the_environment_gets_nothing(
    start, confinement, listen, new_seal, monkeypatch, is_inherited
):
    proxy, target, allowed = listen(), listen(), listen()
    env = {"http_proxy": proxy.url, "https_proxy": proxy.url}
    for name in list(env) if is_inherited else ():
        monkeypatch.setenv(name, env.pop(name))
    code = "import sys, urllib.request as r; [r.urlopen(url).read() for url in sys.argv[1:]]"
    # The variables are kept only while something real may be reached.
    for seal in (new_seal(), new_seal(hosts=(allowed.endpoint,))):
        words = [*python(code), target.url, "https://api.test/a"]
        output(start(words, confinement, env=env, seal=seal))
        assert [each.host for each in seal.traffic.sent()[0]] == [str(target.endpoint), "api.test"]
    assert proxy.heard() == target.heard() == []
    output(start([*python(code), target.url], confinement, env=env))
    assert proxy.request_lines() == [f"GET {target.url}"]


def test_each_name_resolves_to_an_address_of_its_own(start, confinement, new_seal):
    code = "import socket; print(*map(socket.gethostbyname, ['a.test', 'b.invalid', 'A.test']))"
    found = output(start(python(code), confinement, seal=new_seal())).split()
    assert found == ["11.128.0.1", "11.128.0.2", "11.128.0.1"]


@pytest.mark.slow
@pytest.mark.parametrize("sending", ["s.connect(to); s.send(query)", "s.sendto(query, to)"])
def test_a_query_for_a_name_server_is_answered_in_its_place(
    start, confinement, name_server, new_seal, sending
):
    code = (
        f"import socket; s = socket.socket(type=socket.SOCK_DGRAM); to = {name_server.address}; "
        f"query = {QUERY}; {sending}"
    )
    answered = f"{code}; s.settimeout(20); print(socket.inet_ntoa(s.recv(512)[-4:]))"
    assert output(start(python(answered), confinement, seal=new_seal())) == "11.128.0.1"
    assert name_server.heard() == []
    output(start(python(code), confinement))
    assert len(name_server.heard()) == 1


@pytest.mark.xfail(strict=True, reason="the reply shows the address of adlc's own name server")
def test_a_reply_to_an_unconnected_query_comes_from_the_address_asked(start, name_server, new_seal):
    """dnspython ignores any other."""
    code = (
        f"import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(20); "
        f"s.sendto({QUERY}, {name_server.address}); print(s.recvfrom(512)[1])"
    )
    assert output(start(python(code), seal=new_seal())) == str(name_server.address)


def test_udp_to_a_name_is_reported_unless_tcp_to_the_same_port_follows(start, new_seal):
    code = """
from socket import *
for port in (0, 443, 8125):
    socket(type=SOCK_DGRAM).connect_ex(("api.test", port))
socket().connect(("api.test", 443))
"""
    output(start(python(code), seal=(seal := new_seal())))
    assert [each.path for each in seal.traffic.sent()[1]] == ["api.test:8125 (UDP)"]
    assert len(seal.traffic.notes) == 1


def test_a_connection_shows_the_address_that_was_asked_for(start, confinement, listen, new_seal):
    listener = listen()
    code = f"""
import os, socket, sys
sys.path[0], sys.dont_write_bytecode = {str(HERE)!r}, True
from ways import libc, sockaddr
for asked in ({listener.address}, (socket.gethostbyname("api.test"), 443)):
    made, given = socket.socket(), sockaddr(*asked)
    made.setblocking(False)
    print(libc.connect(made.fileno(), given, 16), given.raw == sockaddr(*asked).raw)
    print(made.getpeername() == asked, os.get_blocking(made.fileno()), made.get_inheritable())
"""
    shown = output(start(python(code), confinement, seal=new_seal()))
    assert shown.splitlines() == ["0 True", "True False False"] * 2
    assert listener.heard() == []


@pytest.mark.xfail(strict=True, reason="epoll forgets a socket when another takes its place")
def test_a_socket_that_was_watched_before_it_connected_still_wakes_its_loop(start, new_seal):
    """Netty and Asio register a socket first."""
    code = """
import select, socket
made, loop = socket.socket(), select.epoll()
made.setblocking(False)
loop.register(made, select.EPOLLOUT)
made.connect_ex((socket.gethostbyname("api.test"), 80))
loop.modify(made, select.EPOLLIN)
made.send(b"GET /a HTTP/1.0\\r\\n\\r\\n")
print(len(loop.poll(20)), made.recv(12).decode(), *made.getpeername())
"""
    seal = new_seal()
    shown = output(start(python(code), seal=seal))
    assert shown == "1 HTTP/1.1 200 11.128.0.1 80"
    assert list(map(str, seal.traffic.sent()[0])) == ["GET api.test/a"]


def test_the_servers_own_listeners_are_reached(start, confinement, new_seal):
    seal = new_seal()
    assert output(start(python(OWN_LISTENERS), confinement, seal=seal)).split() == ["own"] * 12
    assert (seal.traffic.sent(), seal.traffic.notes) == (((), ()), {})


def test_a_declared_unix_socket_is_reached_and_no_other(start, confinement, outside, new_seal):
    seal = new_seal(sockets=(outside["path"].address,))
    tried = json.loads(output(start(every_way(outside), confinement, seal=seal)))
    assert [name for name in tried if tried[name] == "real"] == [
        "path connect",
        "child path connect",
    ]
    assert heard(outside) == outside["path"].heard()


@pytest.mark.slow
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_an_allowed_port_is_reached_and_no_other_of_its_host(
    start, confinement, listen, new_seal, host
):
    allowed, other = listen(), listen()
    seal = new_seal(hosts=(Endpoint(host, allowed.address[1]),))
    code = f"{ASK}print(ask('PUT', *{allowed.address})[1], ask('PUT', *{other.address})[1])"
    assert output(start(python(code), confinement, seal=seal)) == "real stand-in"
    assert (allowed.request_lines(), other.heard()) == (["PUT /"], [])


@pytest.mark.slow
@pytest.mark.parametrize("is_proxied", [False, True], ids=["directly", "by CONNECT"])
def test_a_registry_is_reached_until_the_handshake(
    start, confinement, listen, new_seal, is_proxied
):
    listener = listen()
    registry = Endpoint("registry.test", 8080) if is_proxied else listener.endpoint
    seal = new_seal(registries=(registry,))
    code = f"""{ASK}
to, through = {tuple(registry)}, {listener.address if is_proxied else None}
kept, first = ask("GET", *to, "/package", through)
print(first, ask("GET", "api.test", 8080, "/", through)[1])
print(kept.sock.recv(1), ask("GET", *to, "/late", through)[1])
"""
    server = start(python(code), confinement, seal=seal)
    assert first_line(server) == "real stand-in"
    assert len(listener.open) == 1
    seal.close_registries()
    assert output(server) == "b'' stand-in"
    assert eventually(lambda: not listener.open)
    assert listener.request_lines() == [f"CONNECT {registry}"] * is_proxied + ["GET /package"]


def test_a_proxy_passes_on_plain_requests_for_a_registry_alone(start, listen, new_seal):
    proxy = listen()
    seal = new_seal(registries=(Endpoint("registry.test", 80),))
    urls = ["http://registry.test/package", "http://api.test/"]
    code = f"""{ASK}
for url in {urls}:
    print(ask("GET", *{proxy.address}, url)[1])
"""
    assert output(start(python(code), seal=seal)).split() == ["real", "stand-in"]
    assert proxy.request_lines() == ["GET http://registry.test/package"]


@pytest.mark.slow
def test_thirty_starts_leave_no_thread_or_descriptor(start, confinement, new_seal):
    code = """
import _socket
idle, used = _socket.socket(), _socket.socket()
idle.connect(("api.test", 80)), used.connect(("api.test", 80))
used.send(b"GET / HTTP/1.0\\r\\n\\r\\n")
print(used.recv(12).decode())
"""
    threads, descriptors = set(threading.enumerate()), len(os.listdir("/proc/self/fd"))
    seal = new_seal()
    for _ in range(30):
        with start(python(code), confinement, seal=seal) as server:
            assert output(server) == "HTTP/1.1 200"
    seal.close()
    assert eventually(lambda: set(threading.enumerate()) <= threads, 5)
    assert len(os.listdir("/proc/self/fd")) <= descriptors
