"""bisect names the commit that was planted, whatever else the history holds."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from bisection.history import ENVIRONMENT, History
from driver.architectures import ARCHITECTURES
from driver.command import UNWINDIFF, unwindiff

# It changes a tracked file too, as builds that regenerate their sources do.
BUILD = "sh -n adapter.sh && install adapter.sh adapter && echo built >> NEWS"
BROKEN = "if then\n"
REGRESSION, UNBUILDABLE, LESSER_REGRESSION = 19, 14, 7


def make_history(path, planted, faults_by_commit):
    """A commit whose faults are None does not build."""
    texts = [BROKEN if faults is None else planted.adapter_text(*faults) for faults in faults_by_commit]
    return History(path / "a repository", "adapter.sh", texts)


def planted_faults(number):
    since = {"short:ancient": 0, "short:smaller": LESSER_REGRESSION, "shift:larger": REGRESSION}
    return None if number == UNBUILDABLE else [fault for fault in since if number >= since[fault]]


@pytest.fixture(scope="module")
def history(tmp_path_factory, planted):
    return make_history(tmp_path_factory.mktemp("history"), planted, map(planted_faults, range(30)))


def bisect(history, planted, good, bad, *options, status=0, build=BUILD, env=None):
    ends = ["--repo", history.path, "--good", history.commits[good], "--bad", history.commits[bad]]
    arguments = [*ends, "--build", build, "-u", "adapter", *options, planted.capture.name]
    environment = {**ENVIRONMENT, **(env or {})}
    return unwindiff("bisect", *arguments, status=status, env=environment, cwd=planted.capture.parent)


def named_commits(history, result):
    return [history.commits.index(commit) for commit in re.findall(r"\b[0-9a-f]{40}\b", result.stdout)]


def test_the_planted_commit_of_thirty_is_named_and_the_checkout_is_left_alone(history, planted, tmp_path):
    (history.path / "NEWS").write_text("work in progress\n")
    before = history.state()
    # A git alias or hook passes GIT_DIR on.
    result = bisect(history, planted, 0, 29, env={"TMPDIR": str(tmp_path), "GIT_DIR": f"{history.path}/.git"})
    assert named_commits(history, result) == [REGRESSION]
    assert f"Change {UNBUILDABLE}: cannot test: the build exited with status 2:\nadapter.sh" in result.stderr
    assert re.search(r"Following \d+ samples wrong-frame \(unwinder\) in larger", result.stdout)
    assert "ancient" not in result.stdout
    steps = re.findall(r"(\d+) commits are left, about (\d+) step", result.stderr)
    left = [int(commits) for commits, _ in steps]
    assert steps[0] == ("29", "5") and left == sorted(left, reverse=True) and left[-1] <= 3
    assert not list((history.path / ".git").glob("unwindiff*"))
    assert re.search(r"sample \d+.*candidate", result.stdout.split("There: ")[1], re.DOTALL | re.IGNORECASE)
    assert history.state() == before
    assert list(tmp_path.iterdir()) == []
    history.git("checkout", "NEWS")


def test_another_finding_leads_to_its_own_commit(history, planted):
    other = re.search(r"in smaller, app \[(\w+)\]", bisect(history, planted, 6, 19).stdout)[1]
    result = bisect(history, planted, 0, 29, "--finding", other, "--incremental")
    assert named_commits(history, result) == [LESSER_REGRESSION]


def test_ends_without_a_regression_are_said_to_be_so(history, planted):
    assert "There is no regression" in bisect(history, planted, 8, 12, status=1).stdout
    assert "no such regression" in bisect(history, planted, 0, 29, "--finding", "abc", status=1).stdout


def test_neighbouring_ends_need_no_step(history, planted):
    assert named_commits(history, bisect(history, planted, REGRESSION - 1, REGRESSION)) == [REGRESSION]


def test_a_fix_is_found_when_the_bad_end_is_the_older(tmp_path, planted):
    history = make_history(tmp_path, planted, [["shift:larger"]] * 5 + [[]] * 3)
    result = bisect(history, planted, 7, 0)
    assert "The fix came with" in result.stdout
    assert named_commits(history, result) == [5]


def test_a_commit_where_another_fault_hides_the_finding_is_not_taken_for_good(tmp_path, planted):
    shifted, hidden = ["shift:larger"], ["short:larger"]
    history = make_history(tmp_path, planted, [[], [], shifted, hidden, hidden, hidden, shifted, shifted])
    result = bisect(history, planted, 0, 7)
    assert named_commits(history, result) == [2]
    assert "another fault is in the way" in result.stderr


def test_a_commit_that_does_not_build_beside_the_answer_leaves_both(tmp_path, planted):
    history = make_history(tmp_path, planted, [[], [], None, ["shift:larger"], ["shift:larger"]])
    result = bisect(history, planted, 0, 4, status=1, env={"TMPDIR": str(tmp_path)})
    assert named_commits(history, result) == [3, 2]
    assert (kept_worktree(result) / "adapter.sh").read_text() == BROKEN


def kept_worktree(result):
    return Path(re.search(r"its failed build is kept in (.*), with the output", result.stderr)[1])


def remove_kept_worktree(result):
    subprocess.run(re.search(r"to remove it: (.*)", result.stderr)[1], shell=True, check=True)


def test_an_end_that_does_not_build_is_kept_with_its_whole_log(history, planted, tmp_path):
    before = history.state()
    build = "seq 5000; touch config.log; false"
    result = bisect(history, planted, 0, 29, status=2, build=build, env={"TMPDIR": str(tmp_path)})
    kept = kept_worktree(result)
    assert (kept / "config.log").exists() and (kept / "NEWS").read_text() == "0\n"
    assert (kept / "unwindiff-build.log").read_text().split() == [str(line) for line in range(1, 5001)]
    remove_kept_worktree(result)
    assert history.state() == before and list(tmp_path.iterdir()) == []


def logged(build, log):
    return f"cat NEWS >> {log}; {build}"


def test_a_mended_build_resumes_and_tests_only_what_was_skipped(tmp_path, planted):
    history = make_history(tmp_path, planted, [[]] * 9 + [["shift:larger"]] * 7)
    picky = f"! grep -qx 9 NEWS && {BUILD}"
    first = bisect(history, planted, 0, 15, status=1, build=picky, env={"TMPDIR": str(tmp_path)})
    assert named_commits(history, first) == [10, 9] and "add --resume" in first.stderr

    result = bisect(history, planted, 0, 15, "--resume", build=logged(BUILD, tmp_path / "log"))
    assert named_commits(history, result) == [9]
    assert (tmp_path / "log").read_text().split() == ["0", "15", "9", "9"]
    assert kept_worktree(first).exists() and not list((history.path / ".git").glob("unwindiff*"))


def test_saved_steps_serve_only_the_same_search_and_only_on_request(tmp_path, planted):
    history = make_history(tmp_path, planted, [[]] * 3 + [["shift:larger"]] * 3)
    picky = f"! grep -qx 3 NEWS && {BUILD}"
    bisect(history, planted, 0, 5, status=1, build=picky, env={"TMPDIR": str(tmp_path)})
    assert "no step of this search was saved" in bisect(history, planted, 1, 5, "--resume").stderr
    (journal,) = (history.path / ".git").glob("unwindiff*")
    journal.write_text('{"--help": "after"}')
    assert "is damaged" in bisect(history, planted, 0, 5, "--resume", status=2).stderr
    assert named_commits(history, bisect(history, planted, 0, 5)) == [3]


def test_a_search_that_was_interrupted_resumes(tmp_path, planted):
    history = make_history(tmp_path, planted, [[]] * 9 + [["shift:larger"]] * 7)
    build = logged(BUILD, tmp_path / "log")
    interrupting = f"{build}; if [ $(wc -l < {tmp_path}/log) = 5 ]; then kill -INT $PPID; sleep 600; fi"
    bisect(history, planted, 0, 15, build=interrupting, status=-signal.SIGINT)
    result = bisect(history, planted, 0, 15, "--resume", build=build)
    built = (tmp_path / "log").read_text().split()
    assert named_commits(history, result) == [9] and "the verdicts of 2 commits" in result.stderr
    assert built[5:8] == ["0", "15", built[4]] and not set(built[2:4]) & set(built[5:-1])


def test_what_no_commit_could_mend_is_an_error(history, planted, tmp_path):
    def complaint(*options, good=0, **settings):
        result = bisect(history, planted, good, 29, *options, status=2, **settings)
        if "cannot test the good end" in result.stderr:
            remove_kept_worktree(result)
        return result.stderr

    assert "cannot test the good end: the build exited" in complaint(good=UNBUILDABLE)
    assert "adapter does not exist after the build" in complaint(build="true")
    assert "the same commit" in complaint(good=29)
    assert "--bad is the older commit" in complaint("--fix")
    assert "'v9' is not a commit" in complaint("--good", "v9")
    assert "as a repository" in complaint("--repo", tmp_path)
    assert "absent.capture" in complaint("absent.capture")
    assert "need --in-process" in complaint("--every", 2)
    assert len(history.git("worktree", "list").splitlines()) == 1


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_an_interrupt_ends_the_build_and_removes_the_worktree(history, planted, tmp_path):
    marker = tmp_path / "pid"
    stall = f"sleep 600 & echo $! > {marker}.new; mv {marker}.new {marker}; wait"
    build = f"case $(cat NEWS) in 0|29) {BUILD};; *) {stall};; esac"
    command = [UNWINDIFF, "bisect", "--good", history.commits[0], "--bad", "main", "--build", build]
    before = history.state()
    with subprocess.Popen(
        [*command, "-u", "adapter", planted.capture], cwd=history.path, env={**os.environ, **ENVIRONMENT}
    ) as process:
        while not marker.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    assert not is_running(int(marker.read_text()))
    assert history.state() == before


@pytest.fixture
def results(tmp_path, planted):
    """Of a good commit and of a bad one."""
    paths = []
    for number in (REGRESSION - 1, REGRESSION):
        adapter = planted.adapter(tmp_path / "adapter", *planted_faults(number))
        paths.append(tmp_path / f"{number}.json")
        unwindiff("check", "-u", adapter, "--json", paths[-1], planted.capture, status=1)
    return paths


def test_the_step_works_by_itself_under_git_bisect_run(history, planted, results, tmp_path):
    history.git("clone", "-q", ".", tmp_path / "clone")
    step = [UNWINDIFF, "bisect", "--step", "--baseline", results[0], "--build", BUILD.rsplit("&&", 1)[0]]
    history.git("-C", tmp_path / "clone", "bisect", "start", history.commits[29], history.commits[0])
    output = history.git("-C", tmp_path / "clone", "bisect", "run", *step, "-u", "adapter", planted.capture)
    assert f"{history.commits[REGRESSION]} is the first" in output


def test_the_steps_exit_statuses_are_gits(planted, results, tmp_path):
    findings = json.loads(results[1].read_text())["runs"][0]["findings"]
    by_id = ["--finding", next(finding["id"] for finding in findings if finding["symbol"] == "larger")]
    by_ends = ["--baseline", results[0], "--regressed", results[1]]
    for options, faults, status in [
        (by_id, ["short:ancient"], 0),
        (by_id, ["shift:larger"], 1),
        ([*by_id, "--fix"], ["shift:larger"], 0),
        ([*by_id, "--fix"], [], 1),
        ([*by_id, "--build", "false"], [], 125),
        (by_ends, ["short:main"], 0),
        (by_ends, ["shift:larger"], 1),
        (by_ends, ["short:larger"], 125),
        ([], [], 255),
        (["--no-such-option"], [], 255),
        (["--baseline", "absent.json"], [], 255),
        ([*by_id, "absent.capture"], [], 255),
    ]:
        planted.adapter(tmp_path / "adapter", *faults)
        unwindiff("bisect", "--step", *options, "-u", "adapter", planted.capture, status=status, cwd=tmp_path)


IN_PROCESS = """
#include <stddef.h>
#include <stdint.h>
#include <execinfo.h>
size_t unwindiff_backtrace(uintptr_t *pcs, uintptr_t *sps, size_t capacity, void *context)
{
    return backtrace((void **)pcs, capacity) - %d;
}
"""


def test_an_in_process_unwinder_is_recorded_afresh_at_each_step(tmp_path):
    arch = ARCHITECTURES["x86_64"]
    arch.compile(Path(__file__).with_name("program.c"), tmp_path / "app")
    history = History(
        tmp_path / "repository", "mine.c", [IN_PROCESS % dropped for dropped in (0, 0, 0, 2, 2)]
    )
    arguments = [
        "--repo",
        "repository",
        "--good",
        "main~4",
        "--bad",
        "main",
        "--in-process",
        "mine=libmine.so",
    ]
    arguments += ["--build", f"{arch.tool('gcc')} -O2 -shared -fPIC mine.c -o libmine.so"]
    arguments += ["--from", "smaller", "--engine", "ptrace" if os.uname().machine == arch.name else "qemu"]
    result = unwindiff("bisect", *arguments, "--", "./app", env=ENVIRONMENT, cwd=tmp_path)
    assert named_commits(history, result) == [3]
