import os
import shutil
from pathlib import Path

from adlc.sandbox.caches import Cache
from tests.sandbox.launching import output
from tests.support import require, write_tree


def variables(start, **options):
    return dict(line.split("=", 1) for line in output(start(["printenv"], **options)).splitlines())


def test_launchers_settings_pass_and_secrets_do_not(start, site, monkeypatch):
    secrets = ["GITHUB_TOKEN", "UV_PUBLISH_TOKEN", "npm_config__authToken", "SSH_AUTH_SOCK"]
    settings = ["https_proxy", "LC_TIME", "UV_INDEX_URL", "npm_config_registry"]
    for name in secrets + settings:
        monkeypatch.setenv(name, "value")
    env = variables(start, env={"ROOT": "{workspace}/{x}", "TZ": "UTC"})
    assert [name for name in secrets + settings if name in env] == settings
    assert (env["ROOT"], env["TZ"]) == (f"{site.tree}/{{x}}", "UTC")
    assert (env["HOME"], env["TMPDIR"]) == (str(site.home), str(site.tmp))


def test_shims_still_find_their_versions(start, tmp_path, monkeypatch):
    write_tree(tmp_path, {"home/.volta": None, "home/.pyenv": None})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("PYENV_ROOT", "VOLTA_HOME"):
        monkeypatch.delenv(name, raising=False)
    env = variables(start)
    assert env["VOLTA_HOME"] == str(tmp_path / "home/.volta")
    assert (env["PYENV_ROOT"], env["PYENV_DIR"]) == (str(tmp_path / "home/.pyenv"), str(tmp_path))


def test_commits_work(start, confinement):
    require(shutil.which("git"), "git")
    code = "git init -q && git commit -q --allow-empty -m a && git log --format=%an"
    assert output(start(["sh", "-c", code], confinement)) == "adlc"


def test_a_cache_outlasts_its_commands_process_and_is_no_other_commands(start, confinement):
    code = 'ls "$UV_CACHE_DIR" "$HOME/a" "$TMPDIR/a" | wc -l; mkdir -p "$UV_CACHE_DIR"; '
    code += f'touch "$UV_CACHE_DIR/a" "$HOME/a" "$TMPDIR/a" # {confinement.name}'
    counts = [output(start(["sh", "-c", it], confinement)) for it in (code, code, f"{code} ")]
    assert counts == ["0", "2", "0"]


def test_a_spoiled_cache_is_emptied_for_the_next_run_and_an_unused_one_goes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with Cache(["old"]).open(tmp_path) as old, (cache := Cache(["a"])).open(tmp_path) as folder:
        (folder / "saved").touch()
    cache.spoil()
    with cache.open(tmp_path):
        assert os.listdir(folder) == ["saved"]
    os.utime(old, (0, 0))
    with Cache(["a"]).open(tmp_path):
        assert (os.listdir(folder), old.exists()) == ([], False)


def test_a_password_in_a_registrys_address_is_not_inherited(start, monkeypatch):
    monkeypatch.setenv("UV_INDEX_URL", "https://me:pw@pypi.example.invalid/simple")
    assert variables(start)["UV_INDEX_URL"] == "https://pypi.example.invalid/simple"


def test_a_user_with_no_home_gets_caches_for_one_run(start, site, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert Path(variables(start)["npm_config_cache"]).is_relative_to(site.path)


def test_half_an_installation_is_cleared_unless_a_server_may_be_making_it(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with Cache([]).open(tmp_path) as caches:
        npx = write_tree(caches / "npm/_npx", {"half/node_modules": None, "whole/package.json": ""})
        write_tree(tmp_path, {"real/.tmp-kept": ""})
        (caches / "uv").mkdir()
        (caches / "uv/builds-v0").symlink_to(tmp_path / "real")
        with Cache([]).open(tmp_path):
            assert (npx / "half").exists()
    with Cache([]).open(tmp_path):
        assert os.listdir(npx) == ["whole"]
        assert (tmp_path / "real/.tmp-kept").exists()
