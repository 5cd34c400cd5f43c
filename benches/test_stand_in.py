"""What the stand-in adds to a request on a kept connection."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

from adlc.arena.site import Site
from adlc.config.settings import Settings
from adlc.databases.engines import Engines, Wishes
from adlc.lab.network import open_seal
from adlc.sandbox.command import Command
from adlc.sandbox.confinement import choose
from adlc.sandbox.network.authority import authority
from adlc.sandbox.process import ServerProcess

REQUESTS = 200
CLIENT = f"""
import http.client, sys
api = http.client.HTTPSConnection(sys.argv[1])
for _ in sys.stdin:
    for _ in range({REQUESTS}):
        api.request("POST", "/v1/cards", '{{"title": "sample"}}', {{"Authorization": "Bearer x"}})
        assert api.getresponse().read()
    print(flush=True)
"""


def answer_unread(listener):
    """The least that any HTTPS server must do."""
    with (
        authority().context("127.0.0.1").wrap_socket(listener.accept()[0], server_side=True) as tls
    ):
        tls.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := tls.recv(2**16):
            if data.endswith(b"}"):
                tls.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}")


def test_a_request_on_a_kept_connection(race, benchmark):
    with ExitStack() as stack:
        site = stack.enter_context(Site())
        command = Command.parse([sys.executable, "-c", CLIENT, "api.invalid"], project=Path.cwd())
        engines = Engines(Wishes(), choose(), {})
        seal = open_seal(Settings(), command, site, {}, engines, stack)
        values = {"workspace": str(site.tree)}
        sealed = stack.enter_context(
            ServerProcess(command, site, choose(), values=values, seal=seal)
        )

        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        threading.Thread(target=answer_unread, args=(listener,), daemon=True).start()
        words = [sys.executable, "-c", CLIENT, f"127.0.0.1:{listener.getsockname()[1]}"]
        env = authority().variables(site.tmp, {}, keeps_real=False)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        bare = stack.enter_context(subprocess.Popen(words, env=env, **pipes))

        def batch(writer, reader):
            os.write(writer, b"\n")
            assert os.read(reader, 1) == b"\n"

        def through_the_stand_in():
            batch(sealed.writer_fd, sealed.reader_fd)
            assert len(seal.traffic.sent()[0]) == REQUESTS

        peer = {"bare listener": lambda: batch(bare.stdin.fileno(), bare.stdout.fileno())}
        seal.traffic.expect(())
        race(through_the_stand_in, peer, rounds=25, prepare=lambda: seal.traffic.expect(()))
    own, other = benchmark.stats["median"], benchmark.extra_info["peers"]["bare listener"]
    print(f"\na request: {own / REQUESTS * 1e3:.2f} ms, and {other / REQUESTS * 1e3:.2f} ms bare")
