import random
import subprocess

import pytest

from adlc.checks.command_lines import command_starts, runs_marker
from adlc.model.effect import Program


@pytest.mark.parametrize(
    ("code", "is_run"),
    [
        ("echo a;%", True),
        ('echo "a$(%)"', True),
        ("echo 'a'$(%)''", True),
        ('echo "`%`"', True),
        ("echo a # b\n%", True),
        ("echo 'a;%'", False),
        ('echo "a;%"', False),
        ("echo a\\;%", False),
        ('echo "\\$(%)"', False),
        ("echo 'a'\"'\"'$(%)'\"'\"''", False),
        ("echo a #;%", False),
        ("cat <<'E'\n%\nE", False),
    ],
)
def test_the_injected_text_is_a_command_only_where_the_shell_reads_it_so(code, is_run):
    code = code.replace("%", "adlc_marker")
    assert runs_marker(Program("bash", ("-lc", code))) == is_run
    assert not runs_marker(Program("python", ("-c", code)))


def test_a_real_shell_agrees_on_random_code():
    rng, pieces, tried = random.Random(13), [*"'\"\\; \n#a", "$(", ")"], set()
    for _ in range(600):
        before, after = ("".join(rng.choices(pieces, k=rng.randrange(5))) for _ in "12")
        code = f"adlc_marker() {{ echo ran >&2; }}\n: {before}adlc_marker {after}"
        assert all(0 <= at <= len(code) for at in command_starts(code))
        done = subprocess.run(
            ["/bin/sh", "-c", code], capture_output=True, text=True, env={"PATH": "/"}
        )
        if done.stderr in ("", "ran\n") and runs_marker(
            Program("sh", ("-c", code.partition("\n")[2]))
        ):
            assert done.stderr, code
        tried.add(done.stderr)
    assert {"", "ran\n"} <= tried
