"""The suite's options, sharding, and the hooks that gather results. docs/suite.md describes them."""

import argparse
import inspect
import os
import re
from pathlib import Path
from typing import Any

import pytest

from conformance.cases import Case
from conformance.gathering import Gatherer, Shard
from conformance.passes import Pass
from conformance.unwinders import name_of
from driver.architectures import ARCHITECTURES
from driver.command import BUILD


def _shard(text: str) -> Shard:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N")
    return Shard(int(match[1]), int(match[2]))


def _declined(text: str) -> tuple[str, list[str]]:
    names, _, unwinder = text.partition(":")
    return unwinder, names.replace(",", " ").split()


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
    add("--arch", action="append", choices=list(ARCHITECTURES), help="test only this architecture")
    add(
        "--declined",
        action="append",
        type=_declined,
        default=[],
        metavar="ARCH,...:UNWINDER",
        help="leave these architectures out for that --unwinder",
    )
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


def _omissions(options: argparse.Namespace) -> list[str]:
    lines = [
        f"skipped {', '.join(names)}, which {name_of(spec)} declines" for spec, names in options.declined
    ]
    unnamed = [name for name in ARCHITECTURES if options.arch and name not in options.arch]
    return lines + [f"--arch leaves out {', '.join(unnamed)}"] * bool(unnamed)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "conformance: records a target; `make conformance` runs these")
    config.addinivalue_line("markers", "corpus: replays frozen captures; `make check` runs these")
    if hasattr(config, "workerinput"):
        _keep_to_one_core(config.workerinput["workerid"], config.workerinput["workercount"])
    else:
        options = config.option
        gatherer = Gatherer(work_folder(config), options.results_name, options.shard, options.require_totals)
        gatherer.omissions = _omissions(options)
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


def _is_left_out(item: pytest.Item, options: argparse.Namespace) -> bool:
    """A test of the target itself is left out where every unwinder declines, so that nothing is recorded."""
    if options.unwinder and getattr(item, "originalname", None) == "test_in_process":
        return True
    parameters: dict[str, Any] = item.callspec.params if hasattr(item, "callspec") else {}
    if isinstance(parameters.get("case"), Case) and item.get_closest_marker("conformance"):
        architecture = parameters["case"].architecture.name
    elif item.get_closest_marker("corpus") and "architecture" in parameters:
        architecture = parameters["architecture"]
    else:
        return False
    declining = {spec for spec, names in options.declined if architecture in names}
    asked = {parameters["unwinder"]} if "unwinder" in parameters else set(options.unwinder or ())
    return bool(options.arch and architecture not in options.arch or asked and asked <= declining)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    groups: dict[str, list[pytest.Item]] = {}
    for item in items:
        if not _is_left_out(item, config.option):
            groups.setdefault(_group(item), []).append(item)
    shard = config.option.shard or Shard(1, 1)
    items[:] = [item for group in list(groups.values())[shard.index - 1 :: shard.count] for item in group]
