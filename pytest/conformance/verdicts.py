"""Runs `unwindiff check` for a test, and turns what fails into a message that shows the stacks."""

import json
import shlex
from pathlib import Path

import pytest

from conformance.evidence import Json
from conformance.gathering import RESULTS
from driver.command import REPOSITORY, unwindiff

EXPECTATIONS = REPOSITORY / "corpus" / "expectations"
# The other files hold for whatever a toolchain brings, and so are too wide for captures that never change.
FROZEN_EXPECTATIONS = EXPECTATIONS / "frozen.json"

_EXPLAINED_FINDINGS = 3


def general_expectations() -> list[Path]:
    return sorted(set(EXPECTATIONS.glob("*.json")) - {FROZEN_EXPECTATIONS})


def _expectation_options(request: pytest.FixtureRequest) -> list[str]:
    ours = [FROZEN_EXPECTATIONS] if request.node.get_closest_marker("corpus") else general_expectations()
    return ["--allow-new-versions", *(f"--expect={path}" for path in (*ours, *request.config.option.expect))]


def explain(capture: object, sample: int, unwinder: str) -> str:
    arguments = ["explain", "-u", unwinder, str(capture), str(sample)]
    result = unwindiff(*arguments, status=None)
    return f"$ unwindiff {shlex.join(arguments)}\n{result.stdout}{result.stderr}"


def _describe_failure(results: Json) -> str:
    failing = [(run, finding) for run in results["runs"] for finding in run["findings"] if finding["fails"]]
    lines = list(results["problems"])
    for run, finding in failing:
        what = f"{finding['outcome']} ({finding['cause']}) in {finding['module']}:{finding['symbol']}"
        lines.append(f"{run['unwinder']} on {run['target']}, {run['arch']}: {finding['count']} {what}")
        lines.append(f"    circumstances: {json.dumps(finding['circumstances'])}")
    for run, finding in failing[:_EXPLAINED_FINDINGS]:
        lines += ["", explain(run["input"], finding["first_sample"], run["unwinder_spec"])]
    return "\n".join(lines)


def assert_check_passes(request: pytest.FixtureRequest, unwinder: str, *arguments: Path | str) -> Json:
    """Execution is the reference. The results reach the run's results file whether or not they pass."""
    options = ["--json", "-", "-u", unwinder, *_expectation_options(request)]
    result = unwindiff("check", *options, *arguments, status=None)
    if result.returncode not in (0, 1):
        pytest.fail(f"unwindiff check exited with {result.returncode}:\n{result.stderr}", pytrace=False)
    request.node.user_properties.append((RESULTS, result.stdout))
    results: Json = json.loads(result.stdout)
    if result.returncode:
        pytest.fail(_describe_failure(results), pytrace=False)
    return results
