"""Compiled code whose CFI is right, as the conformance suite shows, and the system's libraries."""

import subprocess
from pathlib import Path

import pytest

from driver.audits import AUDITED, audit, decided_percent

SHAPES = Path(__file__).with_name("shapes.cc")
FUNCTIONS = ["returns_struct", "switches", "interprets", "catches", "varies", "realigns", "probes"]
CHOSEN = [f"--function={name}" for name in FUNCTIONS]
BUILDS = {
    "O0": ["-O0"],
    "O2": ["-fstack-clash-protection"],
    "not PIE": ["-Os", "-fno-pie", "-no-pie", "-fno-omit-frame-pointer"],
    "static": ["-static"],
}
each_architecture = pytest.mark.parametrize("arch", AUDITED.values(), ids=str)


@each_architecture
@pytest.mark.parametrize("flags", BUILDS.values(), ids=BUILDS)
def test_gccs_code_is_proved(arch, flags, tmp_path):
    (file,) = audit(*CHOSEN, arch.compile(SHAPES, tmp_path / "shapes", *flags), status=0)
    assert [finding for finding in file["findings"] if finding.get("reason") != "unreached"] == []
    assert decided_percent(file) > 99


@pytest.mark.parametrize("protection", ["pac-ret", "pac-ret+b-key+leaf", "standard"])
def test_signed_return_addresses_are_proved(protection, tmp_path):
    program = AUDITED["aarch64"].compile(SHAPES, tmp_path / "shapes", f"-mbranch-protection={protection}")
    assert audit(*CHOSEN, program, status=0)[0]["findings"] == []


@pytest.mark.parametrize("name", ["i386", "x86_64"])
@pytest.mark.parametrize("flags", [[], ["-Wl,-z,now"], ["-fcf-protection", "-Wl,-z,ibtplt"]], ids=" ".join)
def test_every_stub_of_a_plt_is_proved(name, flags, tmp_path):
    program = AUDITED[name].compile(SHAPES, tmp_path / "shapes", *flags)
    (file,) = audit("--function=*@plt", program, status=0)
    assert file["findings"] == [] and file["instructions"]["proved"] >= 10


@each_architecture
def test_stripping_changes_no_verdict(arch, tmp_path):
    program = arch.compile(SHAPES, tmp_path / "shapes", "-g")
    subprocess.run([arch.tool("strip"), "-o", tmp_path / "stripped", program], check=True)
    subprocess.run(["llvm-objcopy", "--strip-sections", program, tmp_path / "bare"], check=True)
    whole, stripped, bare = (
        audit(tmp_path / name)[0]["instructions"] for name in ("shapes", "stripped", "bare")
    )
    assert stripped == whole
    assert bare["refuted"] == whole["refuted"] and bare["proved"] > 0.9 * whole["proved"]


def test_debug_frame_is_audited(tmp_path):
    source = tmp_path / "f.s"
    source.write_text(
        ".cfi_sections .debug_frame\nf: .cfi_startproc\npush %rax\npop %rax\nret\n.cfi_endproc\n"
    )
    library = AUDITED["x86_64"].compile(
        source, tmp_path / "f.so", "-shared", "-nostdlib", "-gz", "-Wl,-z,noexecstack"
    )
    assert audit(library)[0]["instructions"] == {"proved": 2, "refuted": 1, "undecided": 0, "no-cfi": 0}


def test_go_functions_keep_no_registers(tmp_path):
    source = tmp_path / "main.go"
    source.write_text("package main\nfunc main() { for i := 0; i < 3; i++ { println(i) } }\n")
    subprocess.run(["go", "build", "-o", "program", source], cwd=tmp_path, check=True)
    (file,) = audit("--function=main.main", tmp_path / "program", status=0)
    assert file["findings"] == []


@each_architecture
@pytest.mark.parametrize("name", ["libc.so.6", "libstdc++.so.6"])
def test_nearly_all_of_a_system_library_is_decided(arch, name):
    path = subprocess.check_output([arch.tool("g++"), f"-print-file-name={name}"], text=True).strip()
    assert decided_percent(audit(path)[0]) >= 99
