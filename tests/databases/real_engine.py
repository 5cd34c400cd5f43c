"""python -m tests.databases.real_engine KIND FOLDER COMMAND...

Runs the command in the folder while an engine of the test's own has the usual port, and prints how
many connections that got. It needs a network namespace with nothing but loopback.
"""

import socket
import subprocess
import sys

from adlc.databases.kinds import KINDS, MONGODB, REDIS
from tests.databases.engines import client, served


def main(name, folder, *words):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    [kind] = [it for it in KINDS if it.name == name]
    connections = []
    with served(kind, "app", kind.port, connections) as (engine, port):
        status = subprocess.call(words, cwd=folder)
        during = len(connections)
        assert engine.changes() == []
        with client(kind, port) as run:
            run("ping" if kind in (MONGODB, REDIS) else "SELECT 1")
    assert connections[during:]
    print(f"connections: {during}")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
