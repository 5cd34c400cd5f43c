import pytest

from adlc.model.errors import InputError
from tests.config.loading import load_settings
from tests.support import write_tree

POSTGRES = 'postgres = "postgresql:///db"\n'


def loaded(folder, text):
    return load_settings(write_tree(folder, {"adlc.toml": text, "app.db": ""}))


def probe(path, server='command = "server"'):
    return f'{server}\n[[probes]]\nkind = "sqlite"\npath = "{path}"'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (POSTGRES + 'command = "server postgresql:///db"', "postgres: .*Write {postgres}"),
        (probe("{project}/ap.db"), "path: there is no /.*/ap.db"),
        (probe("app.db", 'url = "http://127.0.0.1:1"'), "path: .*write {project}/app.db"),
    ],
)
def test_a_database_that_the_server_cannot_be_using_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        loaded(tmp_path, text)


@pytest.mark.parametrize("text", ['command = "s {postgres}"', 'command="s"\nenv.A="{postgres}"'])
def test_the_server_may_get_postgres_in_its_command_or_environment(tmp_path, text):
    assert loaded(tmp_path, POSTGRES + text).postgres


def test_a_probe_may_watch_a_file_of_the_project(tmp_path):
    got = loaded(tmp_path, probe("{project}/app.db"))
    assert (got.probes[0].declaration["path"], got.notes) == (f"{tmp_path}/app.db", ())


def test_a_relative_path_that_the_project_has_too_gets_a_note(tmp_path):
    assert "write {project}/app.db" in loaded(tmp_path, probe("app.db")).notes[0]
    assert not loaded(tmp_path, probe("other.db")).notes
