"""
Gathers what the tests found into one results file, and renders the reports. A test hands its results over as
a property of its report, which is all that comes back from a worker on another host.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from conformance.totals import summarize
from driver.command import unwindiff

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

# The names of the properties. Both hold JSON text.
RESULTS = "unwindiff-results"
ADDRESSES = "unwindiff-addresses"


@dataclass(frozen=True)
class Shard:
    index: int
    count: int


class Gatherer:
    def __init__(self, work: Path, name: str, shard: Shard | None, require_totals: bool) -> None:
        self.work = work.resolve()
        suffix = f"-{shard.index}-of-{shard.count}" if shard else ""
        self.path = self.work / "results" / f"{name}{suffix}.json"
        self.name = name
        self.shard = shard
        self.require_totals = require_totals
        self.results: dict[str, dict[str, Any]] = {}
        self.addresses: dict[str, set[int]] = {}
        self.problems: list[str] = []
        self.omissions: list[str] = []
        self.suite_ran = False
        self.summary: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.suite_ran |= report.nodeid.partition("::")[0].endswith(("test_conformance.py", "test_corpus.py"))
        properties = {name: str(value) for name, value in report.user_properties if report.when == "call"}
        if RESULTS in properties:
            self.results[report.nodeid] = json.loads(properties[RESULTS])
        if report.failed and all(
            run["passed"] for run in self.results.get(report.nodeid, {}).get("runs", [])
        ):
            # Its results do not show why: a false claim, a recording that failed, a dispute with the judge.
            self.problems.append(f"{report.nodeid} failed: {report.longreprtext[-1000:]}")
        for build_id, addresses in json.loads(properties.get(ADDRESSES, "{}")).items():
            self.addresses.setdefault(build_id, set()).update(addresses)

    def _warnings(self) -> list[str]:
        """That an entry matches nothing in one capture says little, so those warnings are left out."""
        warnings = {warning for results in self.results.values() for warning in results["warnings"]}
        return sorted(warning for warning in warnings if not warning.endswith("matches nothing"))

    def _merged(self) -> dict[str, Any]:
        runs = [run for test in sorted(self.results) for run in self.results[test]["runs"]]
        addresses = {build_id: sorted(self.addresses[build_id]) for build_id in sorted(self.addresses)}
        shard = {"shard": {"name": self.name, **asdict(self.shard)}} if self.shard else {}
        verdict = {
            "passed": not self.problems and all(run["passed"] for run in runs),
            "problems": self.problems,
        }
        return {
            "version": 1,
            **shard,
            **verdict,
            "warnings": self.omissions + self._warnings(),
            "runs": runs,
            "addresses": addresses,
        }

    def _render_reports(self) -> list[str]:
        """Returns what went wrong."""
        formats = {"--html": "report.html", "--junit": "report.xml", "--markdown": "report.md"}
        for name in formats.values():
            (self.work / name).unlink(missing_ok=True)
        outputs = [word for option, name in formats.items() for word in (option, self.work / name)]
        result = unwindiff("report", self.path, *outputs, status=None)
        if all((self.work / name).exists() for name in formats.values()):
            return []
        return [f"no report: {result.stderr.strip()}"]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self.suite_ran and not (self.require_totals or self.shard and not session.testscollected):
            return
        lines, misses = summarize([self._merged()])
        misses = misses if self.require_totals else []
        self.problems += misses
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_suffix(".partial")
        partial.write_text(json.dumps(self._merged()))
        partial.replace(self.path)
        problems = misses + self._render_reports()
        if warnings := self._warnings():
            lines.append(f"{len(warnings)} warnings, such as unexpected passes, are listed in the results")
        self.summary = [*lines, f"results: {self.path}", f"report: {self.work / 'report.html'}"]
        self.summary += [f"FAILED: {problem}" for problem in problems]
        if problems and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "TerminalReporter") -> None:
        if self.summary:
            terminalreporter.section("totals")
        for line in self.summary:
            terminalreporter.line(line)
