"""Shards and remote workers give what one run gives. These run the copy of the suite that is installed."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from xml.etree import ElementTree

import pytest

from conformance.totals import summarize
from driver.command import BUILD, TIMEOUT_SECONDS, unwindiff

SUITE = BUILD / "share" / "unwindiff" / "suite"
ENVIRONMENT = {**os.environ, "UNWINDIFF_BUILD": str(BUILD), "PYTHONDONTWRITEBYTECODE": "1"}
SELECTION = "assembly_leaf.pushes and (aarch64 or ppc64le or x86_64)"

SOCKET_SERVER = """
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver
socketserver.execmodel = get_execmodel("thread")
listener = socketserver.bind_and_listen(("127.0.0.1", 0), socketserver.execmodel)
print(listener.getsockname()[1], flush=True)
socketserver.startserver(listener)
"""


def run_suite(work, *options, status=0):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        f"--work={work}",
        "-k",
        SELECTION,
    ]
    command += [*options, str(SUITE / "pytest" / "conformance" / "test_conformance.py")]
    result = subprocess.run(
        command, cwd=SUITE, env=ENVIRONMENT, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def totals(*paths):
    return summarize([json.loads(path.read_text()) for path in paths])[0]


def junit_counts(path):
    return [len(ElementTree.parse(path).findall(f".//{tag}")) for tag in ("testcase", "failure", "error")]


@contextmanager
def socket_server(folder):
    folder.mkdir()
    command = [sys.executable, "-c", SOCKET_SERVER]
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"socket=127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("work")


@pytest.fixture(scope="module")
def one_run(work):
    """Its totals, and the counts in its JUnit report."""
    run_suite(work, "--results-name=whole")
    assert len(json.loads((work / "results" / "whole.json").read_text())["runs"]) == 12
    return totals(work / "results" / "whole.json"), junit_counts(work / "report.xml")


def test_two_shards_add_up_to_one_run(work, one_run, tmp_path):
    shards = [work / "results" / f"conformance-{index}-of-2.json" for index in (1, 2)]
    run_suite(work, "--shard=1/2")
    run_suite(work, "--shard=2/2")
    unwindiff("report", *shards, "--junit", tmp_path / "merged.xml")
    assert (totals(*shards), junit_counts(tmp_path / "merged.xml")) == one_run
    assert totals(shards[0]) != one_run[0]
    alone = unwindiff("report", shards[0], "--junit", tmp_path / "alone.xml", status=None)
    assert "shard" in alone.stderr


def test_two_workers_behind_sockets_add_up_to_one_run(one_run, tmp_path):
    work = tmp_path / "work"
    with ExitStack() as stack:
        gateways = [stack.enter_context(socket_server(tmp_path / name)) for name in ("first", "second")]
        options = [f"--tx={gateway}" for gateway in gateways]
        output = run_suite(
            work, "--dist=load", f"--rsyncdir={SUITE}", *options, "-vv", "--results-name=remote"
        )
    assert "[gw0] [" in output and "[gw1] [" in output
    assert (totals(work / "results" / "remote.json"), junit_counts(work / "report.xml")) == one_run


def test_a_second_run_records_nothing(work, one_run):
    def written():
        return {path: path.stat().st_mtime_ns for path in work.glob("cases/*/*/capture/perf.data")}

    before = written()
    run_suite(work, "--unwinder=builtin")
    assert len(before) == 3 and written() == before


def test_a_run_that_is_too_small_fails_and_still_leaves_reports(work, one_run):
    (work / "report.html").unlink()
    output = run_suite(work, "--unwinder=builtin", "--require-totals", status=1)
    assert "builtin was judged on fewer than 500,000 samples" in output
    assert all((work / f"report.{suffix}").stat().st_size for suffix in ("html", "xml", "md"))


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1", "a/b"])
def test_a_malformed_shard_is_refused(tmp_path, shard):
    assert "is not I/N" in run_suite(tmp_path, f"--shard={shard}", status=4)
