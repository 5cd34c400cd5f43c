import os

import pytest

from adlc.sandbox.command import Command
from adlc.sandbox.network.registries import registries
from tests.support import write_tree


@pytest.fixture
def found(tmp_path, monkeypatch):
    """The registries of a command, as HOST:PORT. Launchers are empty scripts."""
    for name in ("npx", "uvx", "node"):
        write_tree(tmp_path, {f"bin/{name}": "#!/bin/sh\n"})
        (tmp_path / "bin" / name).chmod(0o755)
    write_tree(tmp_path, {"project/server.js": ""})
    for name in list(os.environ):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def found(line, **env):
        command = Command.parse(line.split(), env=env, project=tmp_path / "project")
        return set(map(str, registries(command)))

    return found


def own(endpoints):
    return {each for each in endpoints if ".test:" in each}


def test_only_a_launcher_that_installs_has_registries(found):
    assert {"registry.npmjs.org:443", "pypi.org:443"} < found("npx -y server") & found("uvx server")
    assert found("node server.js npx", NPM_CONFIG_REGISTRY="https://npm.test") == set()


def test_the_launchers_options_name_registries_and_the_servers_do_not(found):
    line = "uvx --index-url http://user:word@pypi.test:3141/simple server --api https://api.test"
    assert own(found(line)) == {"pypi.test:3141"}


def test_variables_name_registries_whether_inherited_or_given(found, monkeypatch):
    monkeypatch.setenv("npm_config_registry", "http://npm.test/")
    given = {"UV_INDEX": "a=https://a.test/simple https://b.test", "API_URL": "https://api.test"}
    assert own(found("npx server", **given)) == {"npm.test:80", "a.test:443", "b.test:443"}


NPMRC = """\
registry=https://a.test/
@scope:registry = https://b.test/npm
; registry=https://old.test
proxy=http://proxy.test:3128
"""
PIP_CONF = """\
[global]
index-url = https://a.test/simple
# index-url = https://old.test/simple
extra-index-url =
    https://b.test/simple
proxy = http://proxy.test:3128
"""
UV_TOML = """\
index-url = "https://a.test/simple"
[[index]]
name = "b"
# url = "https://old.test/simple"
url = "https://b.test/simple"
"""
PYPROJECT = """\
[project.urls]
home = "https://home.test"
[tool.uv]
extra-index-url = [
    "https://a.test/simple",
]
[[tool.uv.index]]
url = "https://b.test/simple"
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("home/.npmrc", NPMRC),
        ("project/.npmrc", NPMRC),
        ("home/.config/pip/pip.conf", PIP_CONF),
        ("home/.config/uv/uv.toml", UV_TOML),
        ("project/uv.toml", UV_TOML),
        ("project/pyproject.toml", PYPROJECT),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_settings_name_registries_and_nothing_else(found, tmp_path, name, text):
    write_tree(tmp_path, {name: text})
    assert own(found("uvx server")) == {"a.test:443", "b.test:443"}


def test_a_variable_may_say_where_the_settings_are(found, tmp_path, monkeypatch):
    write_tree(tmp_path, {"elsewhere.conf": PIP_CONF})
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "elsewhere.conf"))
    assert own(found("uvx server")) == {"a.test:443", "b.test:443"}
