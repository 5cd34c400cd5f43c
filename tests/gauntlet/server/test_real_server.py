import json
import os
import shutil

import pytest

from benches.servers import command
from tests.support import require, run_adlc


@pytest.mark.timeout(1200)
def test_no_sabotage_escapes_on_the_filesystem_server(tmp_path):
    require(os.environ.get("CI"), "minutes of processor time; set CI=1")
    require(shutil.which("npm"), "npm")
    words = ("gauntlet", "server", "--json", "-", *command("filesystem"))
    done = run_adlc(*words, cwd=tmp_path, timeout=1100)
    assert done.returncode == 0, done.stderr
    defendants = json.loads(done.stdout)["defendants"]
    assert {each["outcome"] for each in defendants} == {"caught"}
    assert len({each["class"] for each in defendants}) == 7
