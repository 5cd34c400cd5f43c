"""Runs action.yml's scripts as GitHub's runner does, with stand-ins for the actions it uses."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import yaml

from tests.support import ROOT, require, write_tree

BASH = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"]
OUTPUT = re.compile(r"(?ms)^([\w-]+)(?:=([^\n]*)|<<(\w+)\n(.*?)\n\3)$")
OWN_PYTHON = Path(sys.base_prefix, "bin/python3")


def misplaced_python(prefix):
    """As in a `container:` job: its libpython is not where it was when Python was built."""
    own = Path(sys.base_prefix, "lib")
    name = sysconfig.get_config_var("INSTSONAME")
    code, built_in = OWN_PYTHON.read_bytes(), bytes(own) + b"\0"
    require(built_in in code and (own / name).exists(), "a Python with a libpython of its own")
    # The library gets another name, or the system's could stand in for it.
    other = name.replace(".so", ".SO")
    code = code.replace(name.encode(), other.encode())
    code = code.replace(built_in, b"/lib\0".rjust(len(built_in), b"x").replace(b"x", b"/", 1))
    write_tree(prefix, {"bin/python3": code, "lib": None})
    (prefix / "bin/python3").chmod(0o755)
    for entry in own.iterdir():
        (prefix / "lib" / entry.name.replace(name, other)).symlink_to(entry)
    return prefix / "bin/python3"


def run_action(inputs, job, cached=None, checkout=ROOT, python=OWN_PYTHON):
    """The exit code and the outputs. `cached` is the wheel in the cache; with none, it is built.

    `python` is what setup-python gives.
    """
    action = yaml.safe_load((checkout / "action.yml").read_bytes())
    known = {
        f"inputs.{name}": inputs.get(name, declared.get("default", ""))
        for name, declared in action["inputs"].items()
    }

    def filled(text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda found: known.get(found[1], ""), text)

    write_tree(job, {"workspace": None, "temp": None, "path": ""})
    code = 0
    for step in action["runs"]["steps"]:
        if "if" in step and known.get(step["if"].removesuffix(" != 'true'")) == "true":
            continue
        outputs = {}
        match step.get("uses", "").partition("@")[0]:
            case "actions/setup-python":
                outputs = {"python-path": str(python)}
            case "actions/cache/restore" if cached:
                os.makedirs(folder := filled(step["with"]["path"]), exist_ok=True)
                shutil.copy(cached, folder)
                outputs = {"cache-hit": "true"}
            case "":
                env = {name: filled(value) for name, value in step["env"].items()}
                cwd = job / "workspace" / filled(step.get("working-directory", "."))
                code, outputs = _script(step["run"], env, cwd, job, checkout)
        known |= {f"steps.{step.get('id')}.outputs.{name}": it for name, it in outputs.items()}
        if code:
            break
    return code, {name: filled(output["value"]) for name, output in action["outputs"].items()}


def _script(script, env, cwd, job, checkout):
    (job / "output").write_text("")
    runners = {
        "GITHUB_ACTION_PATH": checkout,
        "GITHUB_OUTPUT": job / "output",
        "GITHUB_PATH": job / "path",
        "RUNNER_TEMP": job / "temp",
        "PATH": os.pathsep.join([*(job / "path").read_text().splitlines(), os.environ["PATH"]]),
    }
    code = subprocess.call([*BASH, script], cwd=cwd, env=os.environ | runners | env)
    found = OUTPUT.findall((job / "output").read_text())
    return code, {name: line or lines for name, line, _, lines in found}
