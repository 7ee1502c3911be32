"""No output of any command replaces an input or a file of the user's, and each replaces its own kind."""

import json
import os
import shutil
import subprocess

import pytest

from driver.command import UNWINDIFF, check, unseal, unwindiff

MINE = '{"version": 1, "notes": "mine"}\n'

# OUT is the output, and the other capitals are inputs.
COMMANDS = {
    "check": "check -u builtin --json OUT CAPTURE",
    "run": "run -u builtin --gdb off --max-samples 3 -o fresh --json OUT -- PROGRAM",
    "bench": "bench -u builtin --rounds 1 --json OUT CAPTURE",
    "doctor": "doctor --json OUT",
    "regmap": "regmap x86_64 --json OUT",
    "expect": "expect --propose OUT RESULTS",
    **{
        f"{command.split()[0]}-{view}": f"{command} --{view} OUT"
        for command in ("report RESULTS", "compare old=builtin new=builtin CAPTURE")
        for view in ("html", "junit", "markdown", "json")
    },
}
each_command = pytest.mark.parametrize("command", COMMANDS)


def by_hard_link(path):
    os.link(path, path.with_name("other"))
    return path.with_name("other")


def by_symbolic_link(path):
    path.with_name("other").symlink_to(path.name)
    return path.with_name("other")


each_way = pytest.mark.parametrize("alias", [lambda path: path, by_hard_link, by_symbolic_link])


@pytest.fixture(scope="module")
def small(cases):
    return cases.record("small", "--gdb", "off", "--max-samples", 3)


@pytest.fixture
def copy(small, tmp_path):
    return shutil.copytree(small, tmp_path / "copy")


@pytest.fixture
def write(cases, small, tmp_path):
    inputs = {"CAPTURE": small, "PROGRAM": cases.program, "RESULTS": tmp_path / "results.json"}
    unwindiff("check", "-u", "builtin", "--json", inputs["RESULTS"], small)

    def run(command, output, status):
        words = [{**inputs, "OUT": output}.get(word, word) for word in COMMANDS[command].split()]
        return unwindiff(*words, status=status, cwd=tmp_path)

    return run


@each_way
@each_command
def test_a_file_of_the_users_is_refused_before_the_work(write, tmp_path, command, alias):
    mine = tmp_path / "mine"
    mine.write_text(MINE)
    result = write(command, alias(mine), status=2)
    assert "exists and is not" in result.stderr and not result.stdout
    assert mine.read_text() == MINE and not (tmp_path / "fresh").exists()


@each_command
def test_an_empty_file_and_then_an_earlier_output_are_replaced(write, tmp_path, command):
    output = tmp_path / "output"
    output.touch()
    link = by_symbolic_link(output)
    for _ in range(2):
        before = output.stat().st_ino
        result = write(command, link, status=None)
        assert link.is_symlink() and output.stat().st_ino != before and output.read_text(), result.stderr


@each_way
@pytest.mark.parametrize("command", ["check", "bench"])
def test_the_recording_is_not_replaced(copy, command, alias):
    recording = copy / "perf.data"
    before = recording.read_bytes()
    assert "would replace" in unwindiff(command, "--json", alias(recording), recording, status=2).stderr
    assert recording.read_bytes() == before


@pytest.mark.parametrize("part", ["capture.json", "perf.data", "truth.zst", "memory.zst"])
def test_a_part_of_the_capture_is_not_replaced(copy, part):
    unwindiff("check", "-u", "builtin", "--json", copy / part, copy, status=2)
    check("-u", "builtin", copy)


def test_results_may_replace_their_baseline_and_a_proposal_its_expectations(small, tmp_path):
    results, known = tmp_path / "results.json", tmp_path / "known.json"
    unwindiff("check", "-u", "builtin", "--json", results, small)
    unwindiff("check", "-u", "builtin", "--baseline", results, "--json", results, small)
    assert "baseline" in json.loads(results.read_text())
    known.write_text('{"version": 1, "expectations": []}')
    unwindiff("expect", "--expect", known, "--propose", known, results)


def test_results_and_the_capture_cannot_share_a_name(cases, copy):
    for results in (copy, copy / "root" / "results.json"):
        result = unwindiff("run", "-o", copy, "--json", results, "--", cases.program, status=2)
        assert "two outputs" in result.stderr


@pytest.mark.parametrize("is_sealed", [True, False])
@pytest.mark.parametrize("name", ["root/notes.txt", "root/tmp/deep/libmine.so", "answers/mine.zst"])
def test_a_file_of_the_users_deep_in_a_capture_is_kept(cases, copy, name, is_sealed):
    if not is_sealed:
        unseal(copy)
    (copy / name).parent.mkdir(parents=True, exist_ok=True)
    (copy / name).write_text(MINE)
    record = ["record", "--gdb", "off", "--max-samples", 1, "-o", by_symbolic_link(copy), "--", cases.program]
    assert name in unwindiff(*record, status=2).stderr
    assert name in unwindiff("reduce", "--finding", 0, "-o", copy, cases.capture, status=2).stderr
    assert (copy / name).read_text() == MINE

    (copy / name).unlink()
    unwindiff(*record)
    assert json.loads((copy / "capture.json").read_text())["samples"] == 1


def test_a_capture_that_holds_the_program_is_not_replaced(copy):
    program = next((copy / "root").rglob("cases"))
    program.chmod(0o755)
    assert "would replace the input" in unwindiff("record", "-o", copy, "--", program, status=2).stderr


@pytest.mark.parametrize("name", ["x86_64", "x86_64.libraries/notes.txt", "x86_64.include/mine.h"])
def test_an_adapter_replaces_no_file_of_the_users(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(MINE)
    result = unwindiff("adapter", "-o", tmp_path, "--arch", "x86_64", "libdw", "/usr", status=2)
    assert "choose another name" in result.stderr and (tmp_path / name).read_text() == MINE


@pytest.mark.parametrize("name", ["report.html", "report.xml", "report.md", "results/conformance.json"])
def test_the_suite_replaces_no_file_of_the_users(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(MINE)
    assert name in unwindiff("suite", "--work", tmp_path, "-k", "no_such_test", status=2).stderr
    assert (tmp_path / name).read_text() == MINE


def test_an_open_descriptor_is_written_to_and_not_replaced(small, tmp_path):
    (tmp_path / "log").write_text("before\n")
    script = '"$0" check -u builtin --json /dev/fd/3 "$1" 3>>log'
    subprocess.run(["sh", "-c", script, UNWINDIFF, small], cwd=tmp_path, check=True)
    first, rest = (tmp_path / "log").read_text().split("\n", 1)
    assert first == "before" and json.loads(rest)["runs"]


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("name", ["two\nlines", "it's $HOME\t100%\\n", "-\x1b[31m", "latin-\udce9"])
def test_a_printed_command_pastes(cases, tmp_path, shell, name):
    shutil.copytree(cases.capture, tmp_path / name)
    printed = unwindiff("check", "-u", "builtin", "--strict-cfi", tmp_path / name, status=None).stdout
    line = next(line for line in printed.splitlines() if "unwindiff explain" in line)
    command = line[line.index("unwindiff explain") :]
    environment = {**os.environ, "PATH": f"{UNWINDIFF.parent}:{os.environ['PATH']}"}
    result = subprocess.run([shell, "-c", command], env=environment, capture_output=True)
    assert result.returncode == 0 and result.stdout, (command, result.stderr)
