"""Makes releases/VERSION.tar.xz from a built checkout of that release. An archive is never made again.

    UNWINDIFF_BUILD=CHECKOUT/build PYTHONPATH=pytest python3 -m promises.freeze
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

from conformance.corpus import corpus_captures
from driver.architectures import ARCHITECTURES
from driver.command import BUILD, unwindiff
from promises import observations
from promises.observations import CALL_CHAIN, FRAME_POINTER, JSON_COMMANDS, PROGRAM

HERE = Path(__file__).parent
# Captures and results hold the paths that were used, so these say nothing about who made them.
STAGE = Path("/tmp/promises")
RELEASE = STAGE / "release"

TARGETS = (
    *("call_chain", "callee_values", "wrong_slot.planted", "slot_edge.8k", "debug_frame.debug-link"),
    *("bare_alternate_stack.above", "exact_pc.bare", "return_signing.pac-ret", "sve_frame"),
)
IN_PROCESS_UNWINDERS = {"x86_64": ("libgcc", "libunwind-local"), "aarch64": ("libgcc",)}
RETURN_COLUMNS = {"x86_64": 16, "aarch64": 30}
BUILTIN_SOURCES = "unwindiff.h", "operations.c", "operations.h", "programs/adapter.c", "programs/example.c"


def write(name: str, value: object) -> None:
    path = RELEASE / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def copy_files() -> None:
    for capture in corpus_captures():
        if capture.name.rpartition("-")[0] in TARGETS:
            shutil.copytree(capture, RELEASE / "captures" / capture.name)
    shutil.copytree(BUILD.parent / "corpus" / "expectations", RELEASE / "expectations")
    shutil.copytree(BUILD / "share" / "unwindiff" / "source", RELEASE / "source")
    (RELEASE / "source/unwinders/builtin/programs").mkdir(parents=True)
    for name in BUILTIN_SOURCES:
        shutil.copy(BUILD.parent / "unwinders/builtin" / name, RELEASE / "source/unwinders/builtin" / name)


def write_faulty_inputs() -> None:
    """Some JSON fields are written only for a fault."""
    (RELEASE / "swapped-map.txt").write_text("rbx 2\nrcx 3\nrsp 7\n")
    example = RELEASE / FRAME_POINTER.partition("=")[2]
    (RELEASE / "x86_64-only").mkdir()
    shutil.copy(example, RELEASE / "x86_64-only" / "x86_64")
    shutil.copy(example, RELEASE / "guessing-adapter")
    (RELEASE / "guessing-adapter").write_text(example.read_text().replace("strings(stop,", 'strings("root",'))


def record_in_process(name: str, unwinders: tuple[str, ...]) -> None:
    """Only the program stays in root/, because the libraries are not this project's code."""
    capture, program = RELEASE / "captures" / f"in_process-{name}", STAGE / "bin" / "program"
    flags = ["-g", "-nostartfiles", "-estart", f'-DRETURN_COLUMN="{RETURN_COLUMNS[name]}"']
    flags += [f"-ffile-prefix-map={folder}=." for folder in (Path.cwd(), HERE)]
    ARCHITECTURES[name].compile(HERE / "program.c", program, *flags)
    command = [str(STAGE / "bin" / "unwindiff"), "record", "-o", str(capture), "--from", "count"]
    command += [f"--in-process={unwinder}" for unwinder in unwinders]
    subprocess.run([*command, "--", "./program"], cwd=program.parent, env={"PATH": "/usr/bin"}, check=True)
    shutil.rmtree(capture / "root")
    (capture / PROGRAM).parent.mkdir(parents=True)
    shutil.move(program, capture / PROGRAM)


def store_results() -> None:
    captures = sorted(path.relative_to(RELEASE) for path in RELEASE.glob("captures/*"))
    (RELEASE / "results").mkdir()
    checks: dict[str, list[object]] = {
        "builtin": ["-u", "builtin", CALL_CHAIN],
        "fp": ["-u", FRAME_POINTER, CALL_CHAIN],
        "stored": ["-u", "gdb", *captures],
        "libraries": ["-u", "libdw", "-u", "libunwind", *captures],
    }
    for name, arguments in checks.items():
        unwindiff("check", "--json", f"results/{name}.json", *arguments, status=None, cwd=RELEASE)
    unwindiff("expect", "--propose", "own-expectations.json", "results/fp.json", status=None, cwd=RELEASE)
    proposed = json.loads((RELEASE / "own-expectations.json").read_text())
    for entry in proposed["expectations"]:
        entry["reason"] = "the program keeps no frame pointers"
    write("own-expectations.json", proposed)


def options() -> dict[str, list[list[str]]]:
    """For each command, each spelling of each option, with a value if it takes one."""
    found: dict[str, list[list[str]]] = {}
    for command in re.findall(r"^  ([a-z]+) ", unwindiff("--help").stdout, re.MULTILINE):
        text, found[command] = unwindiff(command, "--help").stdout, []
        for short, long, value in re.findall(r"^  (?:(-\w), )?(--[\w-]+)(?:=(\S+))?", text, re.MULTILINE):
            values = (value.split("|") if value.islower() else ["1"]) if value else []
            for option in [short, long] if short else [long]:
                found[command] += [[option, word] for word in values] or [[option]]
    return found


def store_observations() -> None:
    for capture in RELEASE.glob("captures/*"):
        write(f"stacks/{capture.name}.json", observations.stored_stacks(capture))
        write(f"requests/{capture.name}.json", observations.requests(RELEASE, capture, STAGE))
    write("fields.json", {name: observations.written_fields(RELEASE, name, STAGE) for name in JSON_COMMANDS})
    write("options.json", options())
    write("library.json", observations.library_answers(RELEASE))
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", BUILD / "lib/libunwindiff.so"])
    write("symbols.json", re.findall(r"(\w+)@+(\S+)", symbols.decode()))


def main() -> None:
    archive = HERE / "releases" / f"{unwindiff('--version').stdout.split()[-1]}.tar.xz"
    if archive.exists():
        raise SystemExit(f"{archive} exists, and what a release stored must not change")
    STAGE.mkdir(mode=0o700)
    try:
        for part in "bin", "libexec", "share":
            shutil.copytree(BUILD / part, STAGE / part, symlinks=True)
        copy_files()
        write_faulty_inputs()
        for name, unwinders in IN_PROCESS_UNWINDERS.items():
            record_in_process(name, unwinders)
        store_results()
        store_observations()
        archive.parent.mkdir(exist_ok=True)
        neutral = "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mtime=@0"
        subprocess.run(["tar", *neutral, "-cJf", archive, "-C", RELEASE, "."], check=True)
    finally:
        shutil.rmtree(STAGE)


if __name__ == "__main__":
    main()
