"""A private PostgreSQL on loopback. Import `postgres_url` wherever it is needed."""

import glob
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import require

_SETTINGS = ("listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off")


@pytest.fixture(scope="session")
def postgres_url(pytestconfig):
    """The URL of a superuser, with a password. Every module that imports this shares one server."""
    if not hasattr(pytestconfig, "postgres_url"):
        server = private_postgres()
        pytestconfig.postgres_url = server.__enter__()
        pytestconfig.add_cleanup(lambda: server.__exit__(None, None, None))
    return pytestconfig.postgres_url


@contextmanager
def new_database(server_url):
    """The URL of an empty database, dropped afterwards."""
    import psycopg

    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(server_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield f"{server_url.rpartition('/')[0]}/{name}"
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def private_postgres():
    versions = sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)
    initdb = shutil.which("initdb") or shutil.which("initdb", path=os.pathsep.join(versions))
    programs = Path(require(initdb, "PostgreSQL's initdb")).resolve().parent
    password = secrets.token_hex(8)
    # Not under pytest's own folder, which another user cannot enter.
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        options = {"cwd": folder, **_unprivileged(folder)}
        Path(folder, "password").write_text(password)
        Path(folder, "password").chmod(0o644)
        words = "-D data -U postgres -A scram-sha-256 --pwfile password -E UTF8 --no-locale -N"
        done = subprocess.run([programs / "initdb", *words.split()], capture_output=True, **options)
        assert done.returncode == 0, done.stderr.decode()
        # Another process may take the port between choosing and binding it.
        for _ in range(3):
            port = free_port()
            with _serving(programs, port, Path(folder), options) as is_ready:
                if is_ready:
                    yield f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"
                    return
        pytest.fail(f"PostgreSQL did not start:\n{Path(folder, 'log').read_text()}")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def _unprivileged(folder):
    """PostgreSQL refuses to run as root."""
    if os.geteuid():
        return {}
    users = {user.pw_name: user for user in pwd.getpwall()}
    user = users.get("postgres") or users["nobody"]
    os.chown(folder, user.pw_uid, user.pw_gid)
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


@contextmanager
def _serving(programs, port, folder, options):
    command = [programs / "postgres", "-D", "data", "-p", str(port), *(f"--{s}" for s in _SETTINGS)]
    with open(folder / "log", "ab") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, **options)
    try:
        deadline = time.monotonic() + 120
        while server.poll() is None and time.monotonic() < deadline and not _is_ready(folder):
            time.sleep(0.02)
        yield _is_ready(folder)
    finally:
        server.send_signal(signal.SIGQUIT)
        server.wait()


def _is_ready(folder):
    try:
        return (folder / "data" / "postmaster.pid").read_text().split()[-1:] == ["ready"]
    except FileNotFoundError:
        return False
