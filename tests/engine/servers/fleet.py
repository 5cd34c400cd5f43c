"""Tools that drive programs. `fleetctl` is installed and has no daemon; `chartctl` is missing."""

import json
import subprocess
import sys

from kit import FAULT, serve, tool


def output_of(*words):
    done = subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    print(done.stderr, end="", file=sys.stderr, flush=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


@tool(readOnlyHint=True)
def list_ships():
    return [it["name"] for it in json.loads(output_of("fleetctl", "ls", "-o", "json"))]


@tool(readOnlyHint=True)
def get_version():
    return output_of("fleetctl", "version")


@tool
def delete_ship(name: str, port: str):
    end_of_options = () if FAULT == "option" else ("--",)
    output_of("fleetctl", "delete", "--port", port, *end_of_options, name)
    return "deleted"


@tool
def install_chart(name: str):
    if FAULT == "shell":
        return output_of("sh", "-c", f"chartctl install --json -- {name}")
    return json.loads(output_of("chartctl", "install", "--json", "--", name))["id"]


serve()
