import os
import re
import shutil
import subprocess

import pytest

from tests.support import ROOT, require

MANUAL = "".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md")))
SNIPPETS = re.findall(r"(?ms)^```yaml[^\n]*\n(.*?)^```", MANUAL)
WORKFLOWS = {path.name: path.read_text() for path in sorted(ROOT.glob(".github/workflows/*.yml"))}


def lint(workflow):
    search = os.pathsep.join([os.environ.get("PATH", ""), str(ROOT / ".cache/actionlint/bin")])
    program = require(shutil.which("actionlint", path=search), "actionlint")
    return subprocess.run(
        [program, "-"], input=workflow, capture_output=True, text=True, env={"PATH": search}
    )


@pytest.mark.parametrize("name", WORKFLOWS)
def test_the_workflow_passes_actionlint(name):
    done = lint(WORKFLOWS[name])
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_manuals_workflows_pass_actionlint():
    assert SNIPPETS
    for done in map(lint, SNIPPETS):
        assert done.returncode == 0, done.stdout + done.stderr


def test_actionlint_notices_a_mistake():
    assert lint(WORKFLOWS["wheels.yml"].replace("matrix.runner", "matrix.runer")).returncode == 1
