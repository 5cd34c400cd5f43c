import json
import os
import shutil

import pytest

from benches.servers import command
from tests.support import require, run_adlc

pytestmark = pytest.mark.slow


@pytest.mark.timeout(1200)
def test_no_sabotage_escapes_on_the_filesystem_server(tmp_path):
    """A tool of each sort, or with ADLC_TEST_WHOLE=1 all of them, which takes minutes."""
    require(shutil.which("npm"), "npm")
    tools = () if os.environ.get("ADLC_TEST_WHOLE") else ("write_file", "move_file", "read_file")
    options = [*(f"--tool={tool}" for tool in tools), "--jobs", "2", "--json", "-"]
    words = ("gauntlet", "server", *options, *command("filesystem"))
    done = run_adlc(*words, cwd=tmp_path, timeout=1100)
    assert done.returncode == 0, done.stderr
    defendants = json.loads(done.stdout)["defendants"]
    assert {each["outcome"] for each in defendants} == {"caught"}
    classes = {each["class"] for each in defendants}
    assert len(classes) == 10 if tools else len(classes) >= 10
