"""`unwindiff bench` and `unwindiff doctor`."""

import json
import subprocess
from pathlib import Path

from driver.architectures import ARCHITECTURES
from driver.command import unwind, unwindiff
from perf.builder import EVENT, Recording

SCRIPTED = Path(__file__).with_name("scripted.py")


def bench(*arguments):
    results = json.loads(unwindiff("bench", "--json", "-", *arguments).stdout)
    assert results["version"] == 1
    return {run["unwinder"]: run for run in results["runs"]}


def doctor(**options):
    return {
        row["name"]: row for row in json.loads(unwindiff("doctor", "--json", "-", **options).stdout)["tools"]
    }


def test_bench_counts_the_frames_that_each_unwinder_finds(record):
    runs = bench(record("aarch64"))
    assert {name: run["emulated"] for name, run in runs.items()} == {
        "builtin": False,
        "libunwind": True,
        "libdw": False,
    }
    for name, run in runs.items():
        assert run["frames"] == sum(len(line["frames"]) for line in unwind(record("aarch64"), name))
        assert run["arch"] == "aarch64" and run["ns_per_frame"] > 0


def test_bench_compares_nothing_with_an_emulated_adapter(record):
    lines = unwindiff("bench", record("aarch64")).stdout.splitlines()[1:]
    assert [line.split()[1] for line in lines if "not compared" in line] == ["libunwind"]


def test_bench_takes_the_adapters_own_time_once_from_a_new_process_each_round(tmp_path, monkeypatch):
    monkeypatch.setenv("ADAPTER_LOG", str(tmp_path / "log"))
    recording = Recording([EVENT.sample(time) for time in range(1, 71)]).save(tmp_path)
    run = bench("-u", SCRIPTED, "--rounds", 2, recording)["scripted"]
    assert (run["frames"], run["nanoseconds"], run["ns_per_frame"]) == (70, 70 * 1000, 1000)
    logged = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert [request["type"] for request in logged] == 2 * ["hello", "prepare", *["unwind"] * 70]
    assert not any(request.get("flags") for request in logged)


def test_bench_fails_when_it_timed_nothing(record):
    result = unwindiff("bench", "-u", SCRIPTED, record("i386"), env={"ADAPTER_DEED": "unsupported"}, status=2)
    assert "no port yet" in result.stderr and "no unwinder gave a timed frame" in result.stderr


def test_doctor_gives_the_versions_that_the_tools_give():
    rows = doctor()
    for architecture in ARCHITECTURES.values():
        compiler = architecture.tool("gcc")
        assert rows[compiler]["version"] == subprocess.getoutput(f"{compiler} -dumpfullversion")
        banner = subprocess.getoutput(f"{architecture.qemu} --version")
        assert f"version {rows[architecture.qemu]['version']}" in banner


def test_doctor_names_the_package_of_what_is_missing(tmp_path):
    rows = doctor(env={"PATH": str(tmp_path)}, status=2)
    missing = {name: row["package"] for name, row in rows.items() if not row["found"]}
    assert missing["qemu-aarch64"] == "qemu-user" and missing["gdb-multiarch"] == "gdb-multiarch"
    assert missing["i686-linux-gnu-g++"] == "g++-i686-linux-gnu"
    assert "install qemu-user" in unwindiff("doctor", env={"PATH": str(tmp_path)}, status=2).stdout
