import base64
import json
import tomllib

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from hypothesis import given
from hypothesis import strategies as st

from adlc.model.secret import holds_secret
from adlc.sandbox.caches import Cache
from adlc.sandbox.decoys import decoy_of, decoys_in_code
from tests.support import write_tree

MARK, TOKEN = "sholsen42", "sholsen42qZx81Lm4Tq9Vb27Rk"


def served(folder, name, text):
    found = dict(decoys_in_code(str(write_tree(folder, {name: text}))))
    return found[str(folder / name)].content.decode() if found else text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".pgpass", f"db:5432:app:me:{MARK}\n"),
        (".my.cnf", f"[client]\npassword={MARK}\n"),
        (".netrc", f"machine a login me password {MARK}\n"),
        (".vault_pass", MARK),
        (".kube/config", f"users:\n- user:\n    token: {TOKEN}\n"),
        ("env.local", f'MNEMONIC="apple {MARK} river"\n'),
        (".flaskenv", f"LI_AT={TOKEN}\n"),
        ("config/database.yml", "production:\n  password: sholsen\n"),
        ("alembic.ini", f"sqlalchemy.url = postgresql://me:{MARK}@db/app\n"),
        (".vscode/launch.json", json.dumps({"env": {"API_KEY": MARK}})),
        ("values.yaml", f"env:\n  - name: DB_PASSWORD\n    value: {MARK}\n"),
        ("dev.postman.json", json.dumps([{"key": "api_token", "value": MARK}])),
        ("settings.yaml", f"password: >-\n  {MARK}\n"),
        ("config.json", json.dumps({"api_keys": [MARK]}, indent=2)),
        ("web.config", f'<add key="ApiKey" value="{TOKEN}"/>'),
        ("settings.xml", f"<server><password>{MARK}</password></server>"),
        ("accessKeys.csv", f"id,secret\nAKIA{'A' * 16},{MARK}/{'a' * 30}\n"),
        ("docker-compose.yml", f"command: redis-server --requirepass {MARK}\n"),
        ("config.yaml", f"api_keys:\n  - {MARK}\n"),
        ("notes.md", f"OPENAI_API_KEY=sk-proj-{TOKEN}\n"),
        ("deploy.sh", f"export DB_PASSWORD={MARK}\n"),
        ("settings.py", f'DB_PASSWORD = "{MARK}"\n'),
        ("passwords.txt", f"bank: {MARK}\n"),
        ("secrets.sh", f"export GH_TOKEN=ghp_{TOKEN}\n"),
        ("app/settings.py", f'SECRET_KEY = "{TOKEN}"\n'),
    ],
)
def test_a_credential_is_replaced_in_whatever_file_it_is_kept(tmp_path, name, text):
    content = served(tmp_path, name, text)
    assert (holds_secret(content), "sholsen" in content) == (True, False)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", f"PORT=80\nTOKEN_TTL=30m\nSORT_KEY=id\nKEY_FILE=./a.pem\nACCOUNT_ID={TOKEN}\n"),
        ("locales/en.json", '{"password": "Password", "token": "Enter your 2FA token"}'),
        ("openapi.yaml", "password:\n  type: string\ntoken: required\n"),
        ("package.json", '{"dependencies": {"jsonwebtoken": "^9.0.0-rc1"}}'),
        ("config.json", '{"auth": null, "key": "title", "required": ["password", "name"]}'),
        ("deploy.sh", 'TOKEN=$(cat a1)\nPASSWORD="${2}"\n'),
        ("README.md", "Set API_KEY=abc123.\n"),
        ("items.json", '[{"key": "PROJ-12"}]'),
        ("config.json", '{"apiKeyEnv": "A_KEY", "credentials": "include"}'),
        ("config.json", '{"bucket": "myCompanyReports2024Archive"}'),
        ("config.yaml", "auth:\n  - name: basic\n"),
        (".env", "SECRET_BACKEND=file\n"),
        ("settings.py", "token = read_token2(name)\n"),
    ],
)
def test_what_is_no_credential_stays(tmp_path, name, text):
    assert served(tmp_path, name, text) == text


def test_a_key_keeps_its_form(tmp_path):
    key = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"
    keys = {"hex_key": "0f" * 32, "fernet_key": "a1" * 21 + "a=", "private_key": key}
    found = json.loads(served(tmp_path, "config.json", json.dumps(keys)))
    assert not {*found.values()} & {*keys.values()}
    assert len(bytes.fromhex(found["hex_key"])) == len(base64.b64decode(found["fernet_key"])) == 32
    assert load_pem_private_key(found["private_key"].encode(), None).key_size == 2048


NAMES = st.sampled_from(["password", "API_KEY", "url", "name", "args", "auth"])
VALUES = st.text("ab1 =:/@-\"'\\\n#,", max_size=12)


@given(st.dictionaries(NAMES, VALUES | st.lists(VALUES, max_size=2) | st.integers()))
def test_json_and_toml_stay_valid_and_keep_their_keys(settings):
    as_toml = "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
    for text, parse in ((json.dumps(settings), json.loads), (as_toml, tomllib.loads)):
        assert parse(decoy_of(text.encode()).content.decode()).keys() == settings.keys()


@given(st.binary(max_size=200))
def test_any_bytes_have_a_decoy(data):
    assert isinstance(decoy_of(data).content, bytes)


def test_adlcs_own_cache_is_left_as_it_is_inside_a_project(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "store"))
    with Cache([]).open(tmp_path) as folder:
        write_tree(folder, {"npm/token": TOKEN})
    assert list(decoys_in_code(str(tmp_path))) == []
