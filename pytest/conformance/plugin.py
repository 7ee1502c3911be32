"""The suite's options, sharding, and the hooks that gather results. docs/suite.md describes them."""

import argparse
import re
from pathlib import Path

import pytest

from conformance.gathering import Gatherer, Shard
from driver.command import BUILD


def _shard(text: str) -> Shard:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N")
    return Shard(int(match[1]), int(match[2]))


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("unwindiff", "the conformance suite").addoption
    add("--full", action="store_true", help="take the whole toolchain matrix, not a covering selection")
    add("--shard", type=_shard, metavar="I/N", help="run the Ith of N parts")
    add("--unwinder", action="append", metavar="[NAME=]PATH", help="test this unwinder, not the usual ones")
    add("--expect", action="append", default=[], metavar="FILE", help="more expected failures")
    add("--work", metavar="DIR", help="where captures, results and reports go")
    add("--results-name", default="conformance", metavar="NAME", help="write WORK/results/NAME.json")
    add("--require-totals", action="store_true", help="fail if the run is smaller than the suite should be")


def work_folder(config: pytest.Config) -> Path:
    """The default is not the option's, which a worker on another host would get from this one."""
    return Path(config.option.work or BUILD)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "conformance: records a target; `make conformance` runs these")
    config.addinivalue_line("markers", "corpus: replays frozen captures; `make check` runs these")
    if not hasattr(config, "workerinput"):
        options = config.option
        gatherer = Gatherer(work_folder(config), options.results_name, options.shard, options.require_totals)
        config.pluginmanager.register(gatherer)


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
