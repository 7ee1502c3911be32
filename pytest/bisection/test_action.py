"""The step of action.yml that judges, as a runner would start it on a checkout of one commit."""

import json
import os
import re
import subprocess

import pytest

from bisection.history import ENVIRONMENT, History
from driver.command import BUILD, REPOSITORY

RIGHT = f"#!/bin/sh\nexec {BUILD}/tests/adapter-planted\n"
WRONG = f"#!/bin/sh\nexec {BUILD}/tests/adapter-planted shift 0x400100 0x400130\n"


@pytest.fixture
def judge(tmp_path):
    history = History(tmp_path / "origin", "adapter.sh", [RIGHT, WRONG, WRONG])
    checkout = tmp_path / "a checkout"
    history.git("clone", "-q", "--depth=1", history.path.as_uri(), checkout)

    def run(status, base=None, **inputs):
        inputs = {
            "build": "install adapter.sh adapter",
            "adapter": "mine=adapter",
            "arch": "x86_64",
            **inputs,
        }
        inputs["base"] = "0" * 40 if base is None else history.commits[base]
        step = (REPOSITORY / "action.yml").read_text().split("Build and judge")[1].split("- name")[0]
        settings = {name: inputs.get(key, "") for name, key in re.findall(r"(\w+): \${{ inputs\.(\w+)", step)}
        settings |= {"GITHUB_ACTION_PATH": str(REPOSITORY), "RUNNER_TEMP": str(tmp_path)}
        settings |= {
            "GITHUB_STEP_SUMMARY": f"{tmp_path}/summary",
            "PATH": f"{BUILD}/bin:{os.environ['PATH']}",
        }
        command = ["bash", "-ec", re.search(r"run: '(.*)'", step)[1]]
        environment = {**os.environ, **ENVIRONMENT, **settings}
        result = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
        assert result.returncode == status, result.stdout + result.stderr
        assert len(history.git("-C", checkout, "worktree", "list").splitlines()) == 1
        return result

    return run


def test_a_change_fails_for_what_it_breaks_and_not_for_old_faults(judge, tmp_path):
    judge(1, base=0)
    assert "Newly broken" in (tmp_path / "summary").read_text()
    assert sorted(os.listdir(tmp_path / "unwindiff-report")) == ["report.html", "report.xml", "results.json"]
    judge(0, base=1)


def test_without_a_base_every_fault_fails_unless_it_is_expected(judge, tmp_path):
    judge(1)
    entry = {"unwinder": "mine", "outcome": "wrong-frame", "reason": "planted"}
    (tmp_path / "known.json").write_text(json.dumps({"version": 1, "expectations": [entry]}))
    judge(0, base=0, expect=str(tmp_path / "known.json"))


def test_a_build_that_fails_is_no_verdict(judge):
    assert "the build of this commit failed" in judge(2, base=0, build="false; true").stderr
    assert "the build of the base failed" in judge(2, base=0, build="grep 2 NEWS; touch adapter").stderr
    assert "did not make absent" in judge(2, adapter="absent").stderr
