import os
import re
import subprocess
import sys

import pytest

from coverage.features import instruction_name
from coverage.frames import read_fdes
from driver.command import BUILD, REPOSITORY, unwind
from generator.dwarf import Cfa
from generator.machines import MACHINES
from generator.program import build, source
from generator.trial import run_trial

ADAPTERS = BUILD / "libexec" / "unwindiff"
STRICT = f"strict={ADAPTERS / 'adapter-builtin-strict'}"
FRAME_POINTER = REPOSITORY / "unwinders" / "example" / "frame_pointer.py"


def fuzz(*arguments):
    command = [sys.executable, "-m", "generator", *map(str, arguments)]
    env = {**os.environ, "PYTHONPATH": str(REPOSITORY / "pytest")}
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.fixture(
    scope="module",
    params=[(name, seed) for name in MACHINES for seed in (1, 2, 3)],
    ids=lambda param: f"{param[0]}-seed-{param[1]}",
)
def trial(request, tmp_path_factory):
    name, seed = request.param
    return run_trial(MACHINES[name], seed, ["builtin", STRICT, "libdw"], tmp_path_factory.mktemp("seed"))


@pytest.mark.parametrize("unwinder", ["builtin", "strict"])
def test_the_built_in_unwinder_is_correct_on_every_sample_even_by_the_cfi_alone(trial, unwinder):
    assert trial.failures(unwinder) == []


def test_the_judge_finds_no_fault_in_the_cfi(trial):
    assert trial.cfi_failures() == []


@pytest.mark.parametrize(
    "name, seed",
    [
        pytest.param("aarch64", 123, id="a moved frame and then a tail call"),
        pytest.param("x86_64", 65, id="a call by hand from where a moved frame used to end"),
        pytest.param("i386", 426, id="a moved frame that returns to a hook"),
        pytest.param("riscv64", 117, id="an address that takes two instructions"),
    ],
)
def test_rare_combinations_give_no_false_true_stack(name, seed, tmp_path):
    assert run_trial(MACHINES[name], seed, ["builtin"], tmp_path).cfi_failures() == []


@pytest.mark.parametrize("name", MACHINES)
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_plugin_gives_no_false_true_stack_when_it_runs_ahead(name, seed, tmp_path):
    trial = run_trial(MACHINES[name], seed, ["builtin"], tmp_path, "plugin")
    assert trial.cfi_failures() == trial.failures("builtin") == []


def test_no_failure_of_another_unwinder_is_blamed_on_the_cfi(trial):
    findings = trial.runs["libdw"]["findings"]
    assert {finding["cause"] for finding in findings if finding["symbol"] != "restorer"} <= {"unwinder"}


def test_every_generated_function_is_sampled(trial):
    sampled = {sample["frames"][0]["symbol"] for sample in unwind(trial.capture, "builtin")}
    assert sampled >= {"main", *(f"function{index}" for index in range(10))}


def test_a_true_stack_is_whole_unless_a_return_address_is_being_replaced(trial):
    text = trial.program.with_suffix(".s").read_text()
    replacers = {"handler", "restorer", *re.findall(r"^(\w+)_hook:", text, re.MULTILINE)}
    truth, answers = unwind(trial.capture, "execution"), unwind(trial.capture, "builtin")
    if truth[0]["arch"] in ("arm", "ppc64le", "s390x"):
        # With these seeds a function there makes a tail call to one of those, and shares its fate.
        stacks = [[frame.get("symbol") for frame in answer["frames"]] for answer in answers]
        for now, then in reversed(list(zip(stacks, stacks[1:]))):
            if then[0] in replacers and len(now) == len(then):
                replacers.add(now[0])
    for true, answer in zip(truth, answers):
        names = {frame.get("symbol") for frame in true["frames"] or answer["frames"][:1]}
        modules = {frame.get("module") for frame in answer["frames"][:1]}
        assert true["stop"] == "root" or names & replacers or modules & {"[sigtramp]", "[vdso]"}, true


@pytest.mark.parametrize("name", MACHINES)
def test_ten_seeds_have_every_kind_of_return_address(name):
    text = "".join(source(MACHINES[name], seed) for seed in range(10))
    kinds = ["_moved:", "_hook:", "_by_hand", MACHINES[name].templates["trap"]]
    assert all(kind in text for kind in kinds) and ("_millicode" in text) == (name == "riscv64")


def test_a_seed_gives_the_same_program_in_every_process():
    script = "from generator.program import *; from generator.machines import *"
    script += "; print(source(MACHINES['aarch64'], 7), end='')"
    for hash_seed in "1", "2":
        env = {**os.environ, "PYTHONHASHSEED": hash_seed}
        text = subprocess.check_output([sys.executable, "-c", script], cwd=REPOSITORY / "pytest", env=env)
        assert text.decode() == source(MACHINES["aarch64"], 7) != source(MACHINES["aarch64"], 8)


@pytest.mark.parametrize("name", MACHINES)
def test_every_state_of_many_seeds_has_a_true_rule_for_everything(name):
    assert len({source(MACHINES[name], seed) for seed in range(30)}) == 30


def test_twenty_seeds_spell_every_call_frame_instruction(tmp_path):
    fdes = [fde for seed in range(20) for fde in read_fdes(build(MACHINES["aarch64"], seed, tmp_path))]
    spelled = {step.opcode for fde in fdes for step in fde.instructions()}
    assert [instruction_name(opcode) for opcode in Cfa if opcode not in spelled] == []


def test_a_failure_prints_its_seed_and_keeps_its_files(tmp_path):
    result = fuzz("5", "--arch", "x86_64", "--unwinder", f"fp={FRAME_POINTER}", "--folder", tmp_path)
    assert result.returncode == 1, result.stderr
    assert "seed 5, x86_64, fp: " in result.stdout
    assert (tmp_path / "x86_64-5" / "seed-5.s").read_text() == source(MACHINES["x86_64"], 5)


def test_seeds_that_pass_leave_nothing_behind(tmp_path):
    result = fuzz("4-5", "--arch", "i386", "--folder", tmp_path)
    assert (result.returncode, list(tmp_path.iterdir())) == (0, []), result.stdout + result.stderr
    assert result.stdout.startswith("2 programs, ")


@pytest.mark.parametrize("seeds", ["9-1", "many", "1..5"])
def test_a_malformed_range_of_seeds_is_refused(seeds, tmp_path):
    result = fuzz(seeds, "--folder", tmp_path)
    assert result.returncode == 2 and f"{seeds!r} is neither a seed" in result.stderr
