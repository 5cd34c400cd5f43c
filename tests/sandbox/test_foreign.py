import sys
from pathlib import Path

import pytest

from adlc import _native
from adlc.sandbox.command import Command
from adlc.sandbox.foreign import foreign_packages, is_foreign_venv
from tests.sandbox.launching import linux_only
from tests.support import write_tree

pytestmark = linux_only

OWN = Path(_native.__file__).read_bytes()[:64]
FOR_RISC_V = OWN[:18] + b"\xf3\0"
PYTHON = "python{}.{}".format(*sys.version_info)


def venv(folder, python=sys.executable, version=PYTHON, tag="py3-none-any"):
    wheel = f"lib/{version}/site-packages/a-1.dist-info/WHEEL"
    write_tree(folder, {"pyvenv.cfg": "", "bin": None, wheel: f"Tag: {tag}\n"})
    (folder / "bin/python").symlink_to(python)
    return folder


@pytest.mark.parametrize(
    "made",
    [
        {"python": "/opt/homebrew/bin/python3"},
        {"version": "python3.9"},
        {"tag": "cp311-abi3-macosx_11_0_arm64"},
    ],
    ids=["its Python is missing", "another version", "a wheel for macOS"],
)
def test_another_systems_environment_is_known(tmp_path, made):
    assert is_foreign_venv(venv(tmp_path / "a", **made))
    assert not is_foreign_venv(venv(tmp_path / "b"))
    assert not is_foreign_venv(tmp_path)


def test_uv_makes_its_own_environment_in_place_of_another_systems(tmp_path):
    write_tree(tmp_path, {"pyproject.toml": "", "uv.lock": "", "uv": "", ".venv/pyvenv.cfg": ""})
    (tmp_path / "uv").chmod(0o755)
    command = Command.parse(["./uv", "run", "server.py"], project=tmp_path)
    assert "--frozen" in command.words
    assert not Path(command.launcher_env["UV_PROJECT_ENVIRONMENT"]).is_relative_to(tmp_path)


def test_a_package_is_foreign_only_if_it_has_native_code_and_none_for_this_system(tmp_path):
    files = {
        "plain/index.js": "",
        "own/build/a.node": OWN,
        "both/prebuilds/darwin-arm64/a.node": b"\xcf\xfa\xed\xfe",
        "both/prebuilds/linux/a.node": OWN,
        "own/node_modules/@inner/windows/a.node": b"MZ",
        "processor/a.node": FOR_RISC_V,
        ".pnpm/x@1/node_modules/@esbuild/darwin-arm64/bin/esbuild": "",
    }
    found = foreign_packages(write_tree(tmp_path / "node_modules", files))
    assert found == ["@esbuild/darwin-arm64", "@inner/windows", "processor"]
