"""Throw-away engines for the tests, and clients of them."""

import os
import socket
import threading
from contextlib import closing, contextmanager, suppress

import pytest

from adlc.databases.engine import Engine
from adlc.databases.kinds import KINDS
from adlc.sandbox.confinement import choose
from tests.support import ROOT, require

PASSWORD = "p@ss, word"
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)

# Where .ci/run installs it.
os.environ["PATH"] += os.pathsep + str(ROOT / ".cache/mongodb/bin")


def need(kind):
    return require(kind.find_program(), f"{kind.program}: {kind.install}")


@contextmanager
def served(kind, database="", port=0, connections=None):
    """An engine, and a loopback port whose connections it serves as it does the seal's.

    `connections` gathers them.
    """
    need(kind)

    def serve(connection):
        if connections is not None:
            connections.append(connection)
        with connection, suppress(OSError):
            engine.serve(connection, "localhost", ["other", PASSWORD])

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=serve, args=listener.accept()[:1], daemon=True).start()

    engine = Engine(kind, choose(), database)
    with closing(engine), socket.create_server(("127.0.0.1", port)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield engine, listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


@contextmanager
def client(kind, port, authority=None, database="app", **options):
    """A function that runs one statement or command. With an `authority`, it insists on TLS."""
    connection, run = globals()[f"_{kind.name}"](port, authority, database, options)
    with closing(connection):
        yield run


def _postgres(port, authority, database, options):
    import psycopg

    tls = {"sslmode": "verify-full", "sslrootcert": authority} if authority else {}
    login = {"user": "me", "password": PASSWORD, "dbname": database, "sslmode": "disable", **tls}
    connection = psycopg.connect(host="localhost", port=port, autocommit=True, **login, **options)

    def run(sql):
        cursor = connection.execute(sql)
        return cursor.description and cursor.fetchall()

    return connection, run


def _mysql(port, authority, database, options):
    import pymysql

    tls = {"ssl_ca": authority, "ssl_verify_cert": True, "ssl_verify_identity": True}
    login = {"user": "me", "password": PASSWORD, "database": database}
    login |= tls if authority else {"ssl_disabled": True}
    connection = pymysql.connect(host="localhost", port=port, autocommit=True, **login, **options)

    def run(sql):
        with connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    return connection, run


def _mongodb(port, authority, database, options):
    import pymongo

    tls = {"tls": True, "tlsCAFile": authority} if authority else {}
    login = {"username": "me", "password": PASSWORD, **tls, **options}
    connection = pymongo.MongoClient("localhost", port, serverSelectionTimeoutMS=10_000, **login)
    return connection, connection[database].command


def _redis(port, authority, database, options):
    import redis

    tls = {"ssl": True, "ssl_ca_certs": authority} if authority else {}
    login = {"username": "me", "password": PASSWORD, **tls, **options}
    connection = redis.Redis("localhost", port, single_connection_client=True, **login)
    return connection, lambda line: connection.execute_command(*line.split())
