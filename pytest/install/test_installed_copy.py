"""`make install`, `make dist` and the Debian package, used by someone who is not root."""

import json
import os
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import BUILD, FETCHED_QEMU, REPOSITORY, TIMEOUT_SECONDS, unwindiff
from driver.packages import loses_the_root

NOBODY = 65534
PROGRAM = (
    "__attribute__((noipa)) int twice(int n) { return 2 * n; }\nint main(void) { return twice(2) - 4; }\n"
)


def make(*arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    command = ["make", "-s", f"BUILD={os.path.relpath(BUILD, REPOSITORY)}", *arguments]
    subprocess.run(command, cwd=REPOSITORY, env=environment, check=True, umask=0o077)


def run_as_user(home, *command, status=0):
    identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(home), "LC_ALL": "C.UTF-8"}
    result = subprocess.run(
        command,
        cwd=home,
        env=environment,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        **identity,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def files_under(folder):
    return {path for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def scratch():
    """pytest's own temporary folders are closed to other users."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def home(scratch):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    folder.chmod(0o777)
    (folder / "program.c").write_text(PROGRAM)
    return folder


@pytest.fixture(scope="module")
def prefix(scratch):
    """It has moved since it was installed, so nothing can depend on where that was."""
    make("install", f"DESTDIR={scratch}/stage", "PREFIX=/opt/unwindiff")
    return (scratch / "stage" / "opt" / "unwindiff").rename(scratch / "the prefix")


@pytest.fixture(scope="module")
def version():
    return unwindiff("--version").stdout.split()[1]


def assert_run_works(program, home, arch):
    ARCHITECTURES[arch].compile(home / "program.c", home / "program")
    faulty = {"libunwind"} if loses_the_root("libunwind", arch) else set()
    command = [program, "run", "--from", "twice", "--json", "-", "--", "./program"]
    output = run_as_user(home, *command, status=len(faulty))
    correct = {run["unwinder"] for run in json.loads(output)["runs"] if run["outcomes"].get("correct")}
    assert correct == {"builtin", "libunwind", "libdw", "gdb"} - faulty


@pytest.mark.parametrize("arch", ["i386", "x86_64", "aarch64"])
def test_run_works(prefix, home, arch):
    assert_run_works(prefix / "bin" / "unwindiff", home, arch)


def test_an_author_builds_an_adapter_and_runs_the_suite_on_it(prefix, home):
    program, before = prefix / "bin" / "unwindiff", files_under(prefix)
    run_as_user(home, program, "adapter", "-o", "mine", "libdw", "/usr", "--", "-O0")
    suite = [program, "suite", "-j", "0", "-k", "test_unwinder and basic and leaf-x86_64"]
    assert "1 passed" in run_as_user(home, *suite, "-u", "mine=./mine")
    results = json.loads((home / "unwindiff-suite" / "results" / "conformance.json").read_text())
    assert {run["unwinder"] for run in results["runs"]} == {"mine"}

    example = prefix / "share" / "unwindiff" / "source" / "unwinders" / "example" / "frame_pointer.py"
    assert "1 failed" in run_as_user(home, *suite, "-u", example, status=1)
    entry = {"unwinder": "frame-pointer", "outcome": ["short", "wrong-frame"], "reason": "it reads no CFI"}
    (home / "mine.json").write_text(json.dumps({"version": 1, "expectations": [entry]}))
    run_as_user(home, *suite, "-u", example, "--expect", "mine.json")
    assert files_under(prefix) == before


def test_the_man_page_has_every_command_and_option(prefix, home):
    page = run_as_user(home, "man", "--warnings", "-E", "ascii", "-l", prefix / "share/man/man1/unwindiff.1")
    commands = re.findall(r"^  (\S+)", unwindiff("--help").stdout, re.MULTILINE)
    assert "record" in commands
    for command in commands:
        section = re.search(rf"^   unwindiff {command} .*?(?=^ {{0,3}}\S)", page, re.MULTILINE | re.DOTALL)[0]
        text = unwindiff(command, "--help").stdout
        assert re.search(r"Examples:\n  \S", text), command
        for option in set(re.findall(r"^  (?:-., )?(--[a-z-]+)", text, re.MULTILINE)) - {"--help"}:
            assert option in section, command


@pytest.mark.parametrize(
    "words, expected",
    [
        (["doc"], ["doctor"]),
        (["record", "--max-s"], ["--max-samples"]),
        (["check", "-u", "libd"], ["libdw"]),
        (["record", "--engine", ""], ["qemu", "plugin", "ptrace"]),
        (["record", "--engine", "=", "pt"], ["ptrace"]),
        (["record", "--", "./program", "--max-s"], []),
    ],
)
def test_bash_completes(prefix, home, words, expected):
    script = """
        . "$1/share/bash-completion/completions/unwindiff"
        COMP_WORDS=("$1/bin/unwindiff" "${@:2}") COMP_CWORD=$(($# - 1))
        _unwindiff "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}"
        echo "${COMPREPLY[@]}"
    """
    assert run_as_user(home, "bash", "-c", script, "bash", prefix, *words).split() == expected


def test_uninstall_removes_what_was_installed_and_no_more(tmp_path):
    neighbour = tmp_path / "it's here" / "bin" / "neighbour"
    neighbour.parent.mkdir(parents=True)
    neighbour.touch()
    make("install", f"PREFIX={neighbour.parents[1]}")
    assert (neighbour.parents[1] / "include" / "unwindiff.h").exists()
    make("uninstall", f"PREFIX={neighbour.parents[1]}")
    assert files_under(tmp_path) == {neighbour}


def test_the_package_works_and_names_what_it_needs(home, version):
    make("deb")
    (package,) = BUILD.glob(f"unwindiff_{version}_*.deb")
    needs = subprocess.check_output(["dpkg-deb", "-f", package, "Depends"], text=True)
    for name in ("libdw1", "libjansson4", "qemu-user", "gdb-multiarch", "libc6-arm64-cross"):
        assert name in needs
    assert ("libgnutls" in needs) == FETCHED_QEMU.exists()
    subprocess.run(["dpkg-deb", "-x", package, home / "root"], check=True)
    assert_run_works(home / "root" / "usr" / "bin" / "unwindiff", home, "aarch64")


def test_the_archive_has_the_sources_and_no_products(version, tmp_path, monkeypatch):
    # A repository of its own, since these sources may themselves have come from the archive.
    monkeypatch.setenv("GIT_DIR", str(tmp_path))
    monkeypatch.setenv("GIT_WORK_TREE", str(REPOSITORY))
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=no"]
    for command in (["init"], ["add", "--all"], ["commit", "--no-verify", "--message=all"]):
        subprocess.run([*git, *command], cwd=REPOSITORY, check=True, capture_output=True)
    make("dist")
    with tarfile.open(BUILD / f"unwindiff-{version}.tar.gz") as archive:
        names = {name.removeprefix(f"unwindiff-{version}/") for name in archive.getnames()}
    assert {"Makefile", "ci/install-packages", "harness/commands/main.c"} <= names and "build" not in names
