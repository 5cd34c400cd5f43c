import os
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support import ROOT, require, write_tree

MANUAL = "".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md")))
SNIPPETS = re.findall(r"(?ms)^```yaml[^\n]*\n(?!openapi:)(.*?)^```", MANUAL)
ACTION = (ROOT / "action.yml").read_text()
WORKFLOWS = {path.name: path.read_text() for path in sorted(ROOT.glob(".github/workflows/*.yml"))}


def lint(workflow, project=None):
    search = os.pathsep.join([os.environ.get("PATH", ""), str(ROOT / ".cache/actionlint/bin")])
    program = require(shutil.which("actionlint", path=search), "actionlint")
    options = {"capture_output": True, "text": True, "env": {"PATH": search}}
    if project is None:
        return subprocess.run([program, "-"], input=workflow, **options)
    # Only in a project does it read a local action, and check its inputs and outputs.
    files = {".git": None, "action.yml": ACTION, ".github/workflows/it.yml": workflow}
    return subprocess.run([program], cwd=write_tree(project, files), **options)


@pytest.mark.parametrize("name", WORKFLOWS)
def test_the_workflow_passes_actionlint(name):
    done = lint(WORKFLOWS[name])
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_manuals_workflows_pass_actionlint():
    assert SNIPPETS
    for done in map(lint, SNIPPETS):
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_manuals_workflows_fit_the_action(tmp_path):
    using = [it.replace("OWNER/adlc@COMMIT", "./") for it in SNIPPETS if "OWNER/adlc" in it]
    assert [lint(it, tmp_path).stdout for it in using] == ["", ""]
    assert "comand" in lint(using[0].replace("command:", "comand:"), tmp_path).stdout


def test_the_actions_steps_pass_actionlint_and_hold_no_expression_in_a_script():
    action = yaml.safe_load(ACTION)
    steps, inputs = action["runs"]["steps"], {name: {"type": "string"} for name in action["inputs"]}
    outputs = {name: output["value"] for name, output in action["outputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "outputs": outputs, "steps": steps}
    done = lint(yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"it": job}}))
    assert done.returncode == 0, done.stdout + done.stderr
    assert not any("${{" in step.get("run", "") for step in steps)


def test_actionlint_notices_a_mistake():
    assert lint(WORKFLOWS["wheels.yml"].replace("matrix.runner", "matrix.runer")).returncode == 1
