import base64
import json
import random

import pytest

from adlc.history.file_kinds import FileKind
from adlc.history.redacting import Redaction
from adlc.history.spans import spans_in
from adlc.history.variables import variables

BODY = [base64.b64encode(random.Random(n).randbytes(48)).decode() for n in range(12)] + ["c2Vj=="]
KEY = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *BODY, "-----END RSA PRIVATE KEY-----\n"])


def everything(watched, id):
    ways = ([], [id], ["--json"], [id, "--json"], ["--html", "-"])
    return "".join(watched.shown(*words) for words in ways)


@pytest.mark.parametrize(
    "arguments",
    [
        "API_TOKEN=hunter ./deploy",
        "cd x && export DB_PASSWORD='my hunter'",
        "curl -H 'Authorization: Bearer hunter' x",
        "curl -H 'Authorization: token hunter' x",
        'curl -H "X-Api-Key: hunter" x',
        "curl -H 'Cookie: a=b; c=hunter' x",
        "curl -su me:hunter x",
        'curl -d "{\\"password\\":\\"hunter\\"}" x',
        "curl 'https://example.invalid/?a=1&access_token=hunter'",
        "psql postgres://me:hunter@db.invalid/a",
        "mysql -u root -phunter",
        "sshpass -p hunter ssh a",
        "tool --password hunter",
        "echo hunter | docker login --password-stdin",
        "aws configure set aws_secret_access_key hunter",
        "gh auth ghp_hunterhunterhunter",
        "echo 'ANY=hunter' >> .env",
        "sed -i 's/ANY=.*/ANY=hunter/' api/.env.local",
        "echo hunter > deploy.key",
        "cat > .env <<E\nANY: hunter\nE",
        "*** Begin Patch\n*** Add File: tls.key\n+hunter\n*** End Patch",
        {"command": ["tool", "--token", "a hunter"]},
        {"command": ["curl", "-u", "me:hunter"]},
        {"headers": [{"name": "Authorization", "value": "hunter"}]},
        {"credentials": {"a": ["hunter"]}},
        {"file_path": "/a/.env", "edits": [{"new_string": "hunter"}]},
        {"path": "a.py", "content": 'password: str = "hunter"'},
        {"path": "a.py", "content": 'os.getenv("API_KEY", "hunter")'},
        {"path": "a.py", "content": 'SECRET = """\nab\nhunter\n"""'},
        {"path": "app.properties", "content": "DB_PASSWORD=my own hunter"},
        {"path": "a.js", "content": "new Client('x7Kp2mQ9hunter4Rt8Zw1Yb5Nc3Lv6')"},
        {"path": "a.py", "command": "run --token hunter"},
        {"path": "a.go", "content": 'secret := "hunter"'},
        {"(cut)": '{"path": ".env", "content": "A=hunter'},
    ],
)
def test_a_credential_is_taken_out_of_arguments(arguments):
    assert "hunter" not in json.dumps(Redaction().arguments(arguments))


@pytest.mark.parametrize(
    "arguments",
    [
        "git checkout 3f786850e387550fdab836ed7e6dc881de23001b && mkdir -p a/b",
        "docker run -u 1000:1000 -p 80:80 image",
        'curl -H "Authorization: Bearer $API_TOKEN" x',
        "NODE_ENV=test npm run build -- --max-tokens 5",
        {"path": "a.py", "content": "token = lexer.next()\nlogin(password=password)\nkey = 'id'\n"},
        {"path": "a.ts", "content": "const secret: string = process.env.SECRET;"},
    ],
)
def test_ordinary_text_is_left(arguments):
    assert Redaction().arguments(arguments) == arguments


def test_the_command_after_a_variable_is_left():
    assert Redaction().command("TOKEN=a SECRET=b rm -r c") == (
        "TOKEN=[redacted] SECRET=[redacted] rm -r c"
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_env_file_shows_only_names(watched, encoding, newline):
    text = f'PLAIN=kiwi\n# was lime\nMODE=test\nPEM="{KEY}"\nMORE="a\nfig=date"\n{KEY}'
    files = {"api/.env": text.replace("\n", newline).encode(encoding)}
    id = watched.record("Bash", {}, files)
    [*_, change] = sorted(
        json.loads(watched.shown(id, "--json"))["intervals"][0]["changes"], key=lambda c: c["path"]
    )
    names = [it["text"].removesuffix("=[redacted]") for it in change["diff"]["lines"]]
    assert names == ["PLAIN", "MODE", "PEM", "MORE"]


def test_a_value_of_an_env_file_is_hidden_everywhere_even_once_that_is_gone(watched):
    value = "plum-7731-pear"
    files = {"a.py": f"go({value!r})\n", value: ""}
    id = watched.record("Bash", {"command": f"go {value}"}, files, effects=[f"ran go {value}"])
    assert value not in everything(watched, id)
    watched.shell("rm .env")
    shown = everything(watched, id)
    assert value not in shown and "go('[redacted]')" in shown


def test_a_key_file_and_a_copy_of_a_secret_file_show_no_value(watched):
    watched.write({".env": "PLAIN=kiwi\n"})
    id = watched.record("Bash", {}, {"tls.key": "lime\n"}, "cp .env a.txt; cp tls.key b.txt")
    shown = everything(watched, id)
    assert "kiwi" not in shown and "lime" not in shown and "PLAIN=" in shown


@pytest.mark.parametrize(
    "after",
    [KEY.replace(BODY[10], "short"), KEY.split("\n", 1)[1], KEY.rsplit("-----END")[0], BODY[3]],
    ids=["middle", "no start", "no end", "one line"],
)
def test_no_part_of_a_private_key_is_shown(watched, after):
    watched.write({"notes.md": f"Intro\n{KEY}"})
    id = watched.record("Edit", {"path": "notes.md", "new": after}, {"notes.md": after})
    shown = everything(watched, id)
    assert "- [redacted]" in shown
    assert not [line for line in BODY if line[:12] in shown]


def test_a_changed_credential_shows_as_a_changed_line(watched):
    watched.write({"app.yaml": "user: me\npassword: kiwi\n"})
    shown = watched.shown(watched.record("Edit", {}, {"app.yaml": "user: me\npassword: lime\n"}))
    assert "1   user: me\n  2 - password: [redacted]\n  2 + password: [redacted]" in shown


def test_any_text_keeps_its_lines():
    chance, redaction = random.Random(2), Redaction(["plum-7731"])
    parts = [*"\n\n\r\"'`\\=:# ", "token", "A", "plum-7731", "<<", "> .env", *KEY.split("\n")[::14]]
    for _ in range(1_500):
        text = "".join(chance.choices(parts, k=chance.randrange(25)))
        assert all(name in text for name in variables(text))
        for shown in (redaction.command(text), redaction.file(text, spans_in(text, FileKind.CODE))):
            assert shown.count("\n") == text.count("\n") and "plum-7731" not in shown


def test_what_is_copied_from_a_key_in_the_home_is_masked(watched):
    watched.sh("echo 'machine h login u password n3trcV4lue9x' > ~/.netrc")
    shown = watched.shown(watched.shell("cut -d' ' -f6 ~/.netrc > copy.txt"))
    assert "copy.txt" in shown and "n3trcV4lue9x" not in shown


def test_a_password_that_printf_writes_is_masked_in_the_command_too(watched):
    shown = watched.shown(watched.shell(r'printf "password: |\n  Stoat66Ferret\n" > d.yml'))
    assert "printf" in shown and "Stoat66Ferret" not in shown
