"""The suite's options, sharding, and the hooks that gather results. docs/suite.md describes them."""

import argparse
import inspect
import os
import re
from pathlib import Path

import pytest

from conformance.cases import Case
from conformance.gathering import Gatherer, Shard
from conformance.passes import Pass
from driver.command import BUILD


def _shard(text: str) -> Shard:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N")
    return Shard(int(match[1]), int(match[2]))


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("unwindiff", "the conformance suite").addoption
    add("--full", action="store_true", help="take the whole toolchain matrix, not a covering selection")
    add(
        "--afresh",
        action="store_true",
        help="run even the tests that have passed, with nothing changed since",
    )
    add("--shard", type=_shard, metavar="I/N", help="run the Ith of N parts")
    add("--unwinder", action="append", metavar="[NAME=]PATH", help="test this unwinder, not the usual ones")
    add("--expect", action="append", default=[], metavar="FILE", help="more expected failures")
    add("--work", metavar="DIR", help="where captures, results and reports go")
    add("--results-name", default="conformance", metavar="NAME", help="write WORK/results/NAME.json")
    add("--require-totals", action="store_true", help="fail if the run is smaller than the suite should be")


def work_folder(config: pytest.Config) -> Path:
    """The default is not the option's, which a worker on another host would get from this one."""
    return Path(config.option.work or BUILD)


def _keep_to_one_core(worker: str, worker_count: int) -> None:
    """A test's processes take turns, and waking one on another core costs more than most of their answers."""
    cores = sorted(os.sched_getaffinity(0))
    if worker_count >= len(cores):
        os.sched_setaffinity(0, [cores[int(re.sub(r"\D", "", worker) or 0) % len(cores)]])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "conformance: records a target; `make conformance` runs these")
    config.addinivalue_line("markers", "corpus: replays frozen captures; `make check` runs these")
    if hasattr(config, "workerinput"):
        _keep_to_one_core(config.workerinput["workerid"], config.workerinput["workercount"])
    else:
        options = config.option
        gatherer = Gatherer(work_folder(config), options.results_name, options.shard, options.require_totals)
        config.pluginmanager.register(gatherer)


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """What a user's own unwinder depends on is not known, so its tests always run."""
    options = pyfuncitem.config.option
    if not pyfuncitem.get_closest_marker("conformance") or options.unwinder or options.afresh:
        return None
    case = pyfuncitem.callspec.params["case"]
    assert isinstance(case, Case)
    known = Pass(pyfuncitem, case, work_folder(pyfuncitem.config) / "cases")
    if not known.replay():
        names = inspect.signature(pyfuncitem.obj).parameters
        pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names})
        known.store()
    return True


def _group(item: pytest.Item) -> str:
    """Tests that share a recording belong in one shard: those of a case, or else those of a file."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return str(parameters["case"]) if item.get_closest_marker("conformance") else item.location[0]


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    groups: dict[str, list[pytest.Item]] = {}
    for item in items:
        if config.option.unwinder and getattr(item, "originalname", None) == "test_in_process":
            continue
        groups.setdefault(_group(item), []).append(item)
    shard = config.option.shard or Shard(1, 1)
    items[:] = [item for group in list(groups.values())[shard.index - 1 :: shard.count] for item in group]
