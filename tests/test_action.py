"""The GitHub Action: actionlint reads it, and its script runs for real."""

import json
import shutil
import subprocess

import pytest
import yaml
from workspace import CHECKOUT

ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_bytes())


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_accepts_it(tmp_path):
    # It lints only workflows: one that uses the action, and one made of the action's steps.
    inputs = {name: given | {"type": "string"} for name, given in ACTION["inputs"].items()}
    using = [{"uses": "./", "with": {name: "x" for name in inputs}}]
    jobs = {
        name: {"runs-on": "ubuntu-latest", "steps": steps}
        for name, steps in (("using", using), ("inlined", ACTION["runs"]["steps"]))
    }
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": jobs}
    (workflows / "check.yml").write_text(yaml.safe_dump(workflow))
    shutil.copy(CHECKOUT / "action.yml", tmp_path)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    run = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


def test_its_script_checks_and_takes_inputs_as_text(alone):
    source = "axiom big : True\naxiom bad : True\ntheorem a : True := big\ntheorem b : True := bad"
    alone.lake_project({"Lib.lean": source})
    (alone.folder / "daps").symlink_to(alone.home)
    (step,) = (step for step in ACTION["runs"]["steps"] if step.get("id") == "check")
    given = {"PROJECT": ".", "ALLOW": "bi* $(touch ran)", "SARIF": "a b.sarif", "IS_CACHED": "true"}
    runner = {"RUNNER_TEMP": str(alone.folder), "GITHUB_OUTPUT": "outputs"}
    run = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]],
        cwd=alone.folder,
        env=alone.environment | dict.fromkeys(step["env"], "") | given | runner,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1, run.stderr
    assert run.stdout.startswith(
        "::error file=Lib.lean,line=4,col=9,title=DAPS::`b` uses the axiom"
    )
    assert len(json.loads((alone.folder / "a b.sarif").read_bytes())["runs"][0]["results"]) == 1
    assert (alone.folder / "outputs").read_text() == "status=1\n"
    assert not (alone.folder / "ran").exists()
