"""The scripts of ci/, with stand-ins for the programs that they run."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from driver.command import REPOSITORY
from report.browser import find_working


def write_program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\necho "{path.name} $*" >> "$CALLS"\n{body}\n')
    path.chmod(0o755)


@pytest.fixture
def run(tmp_path):
    """Runs a script with tmp_path/bin first on the path, and gives the result and the stand-ins' calls."""

    def run_script(*command, **settings):
        calls = tmp_path / "calls"
        calls.touch()
        environment = {"PATH": f"{tmp_path}/bin:{os.defpath}", "CALLS": str(calls), "HOME": str(tmp_path)}
        result = subprocess.run(command, env=environment | settings, capture_output=True, text=True)
        return result, calls.read_text()

    return run_script


@pytest.fixture
def installer(tmp_path):
    """A checkout with one foreign architecture, on a machine that has `present` and provides `second`."""
    (tmp_path / "ci").mkdir()
    (tmp_path / "ci" / "packages.txt").write_text("# note\npresent\nfirst|second\ngcc-@TRIPLET@\n")
    (tmp_path / "arch" / "toy").mkdir(parents=True)
    (tmp_path / "arch" / "toy" / "toolchain.conf").write_text(
        "TRIPLET=toy_1-gnu\nDEBIAN=toy\nLIBUNWIND=none\n"
    )
    write_program(tmp_path / "bin" / "dpkg-query", 'echo "installed present second (= 1), $ALSO"')
    write_program(tmp_path / "bin" / "id", 'echo "${USER_ID:-0}"')
    write_program(tmp_path / "bin" / "sudo", 'exec "$@"')
    write_program(tmp_path / "bin" / "apt-get", 'case "$*" in *download*) exit 100; esac')
    write_program(tmp_path / "bin" / "apt-cache", "")
    return shutil.copy(REPOSITORY / "ci" / "install-packages", tmp_path / "ci")


@pytest.mark.parametrize("user_id", ["0", "1000"])
def test_it_announces_and_installs_what_is_missing_with_sudo_only_for_a_user(run, installer, user_id):
    result, calls = run(installer, USER_ID=user_id)
    assert result.returncode == 0 and ": gcc-toy-1-gnu (" in result.stderr
    assert calls.endswith(" install gcc-toy-1-gnu\n")
    assert ("sudo" in calls) == (user_id != "0")


def test_it_does_nothing_when_all_is_there(run, installer):
    result, calls = run(installer, ALSO="gcc-toy-1-gnu")
    assert (result.returncode, result.stderr) == (0, "") and "apt" not in calls


def test_an_optional_package_is_installed_only_where_the_distribution_has_it(run, installer, tmp_path):
    (tmp_path / "ci" / "packages.txt").write_text("present?\ngold?\ngold-@TRIPLET@?\n")
    assert "apt-get" not in run(installer)[1]
    write_program(tmp_path / "bin" / "apt-cache", 'echo " gold | 2 | main"; echo " gold | 1 | old"')
    result, calls = run(installer)
    assert "madison gold gold-toy-1-gnu\n" in calls and calls.endswith(" install gold\n")


def test_the_demo_needs_no_package_of_the_tests(run, installer, tmp_path):
    (tmp_path / "ci" / "packages.txt").write_text("gcc-@TRIPLET@\nmake\n# Testing\nbrowser\n")
    assert run(installer, "--without-tests")[1].endswith(" install make gcc-toy-1-gnu\n")
    assert run(installer)[1].endswith(" install make browser gcc-toy-1-gnu\n")


def test_the_demo_needs_no_package_of_an_architecture_that_it_leaves_out(run, installer, tmp_path):
    (tmp_path / "arch" / "other").mkdir()
    (tmp_path / "arch" / "other" / "toolchain.conf").write_text(
        "TRIPLET=other\nDEBIAN=other\nLIBUNWIND=none\n"
    )
    assert run(installer, "--without-tests", "other")[1].endswith(" install gcc-other\n")
    result, calls = run(installer, "--without-tests", "vax")
    assert result.returncode == 2 and "no architecture vax" in result.stderr


def test_it_can_be_turned_off(run, installer):
    result, calls = run(installer, UNWINDIFF_INSTALL="no")
    assert result.returncode == 0 and "missing: gcc-toy-1-gnu" in result.stderr and "apt" not in calls


def test_a_failed_download_is_an_error_and_caches_nothing(run, installer, tmp_path):
    (tmp_path / "arch" / "toy" / "toolchain.conf").write_text("TRIPLET=toy_1-gnu\nDEBIAN=toy\n")
    result, _ = run(installer, ALSO="gcc-toy-1-gnu")
    assert result.returncode == 2 and "cannot download" in result.stderr
    assert not list(tmp_path.glob(".cache/unwindiff/*/*"))


def test_a_root_is_unpacked_once_and_its_links_stay_inside_it(run, installer, tmp_path):
    write_program(
        tmp_path / "bin" / "apt-get", 'case "$*" in *--download-only*) touch archives/one.deb; esac'
    )
    write_program(
        tmp_path / "bin" / "dpkg-deb", "mkdir -p root/usr/lib; touch root/usr/lib/a; ln -s /lib/a root/b"
    )
    result, calls = run(installer, "--root", "toy", "one")
    root = Path(result.stdout.strip())
    assert (root / "b").resolve() == root.resolve() / "usr" / "lib" / "a" and " install one\n" in calls
    again, all_calls = run(installer, "--root", "toy", "one")
    assert (again.stdout, all_calls) == (result.stdout, calls)


@pytest.fixture
def static_qemu(tmp_path, installer):
    """The machine's QEMU loads no plugins. The one in the package does, unless $BROKEN is set."""
    with (tmp_path / "arch" / "toy" / "toolchain.conf").open("a") as settings:
        settings.write("QEMU=qemu-toy\n")
    write_program(tmp_path / "bin" / "qemu-toy", "echo -g port")
    write_program(tmp_path / "package" / "usr" / "bin" / "qemu-toy", '[ "$BROKEN" ] || echo -plugin file')
    write_program(tmp_path / "package" / "usr" / "bin" / "patchelf", 'cp "$6" "$5"')
    write_program(tmp_path / "bin" / "dpkg-deb", f"cp -R {tmp_path}/package/usr root")
    write_program(
        tmp_path / "bin" / "apt-get",
        """case "$*" in
        indextargets*) echo "stable http://mirror.example/debian/" ;;
        *--download-only*) touch archives/qemu.deb; cat sources.list >> "$CALLS" ;;
        esac""",
    )


def test_a_qemu_that_loads_plugins_is_fetched_from_the_machines_archive(
    run, installer, static_qemu, tmp_path
):
    result, calls = run(installer, ALSO="gcc-toy-1-gnu")
    assert result.returncode == 0 and " http://mirror.example/debian/ bookworm main\n" in calls
    assert len(list(tmp_path.glob(".cache/unwindiff/*/plugin-qemu/qemu-toy"))) == 1
    assert run(installer, ALSO="gcc-toy-1-gnu")[0].stderr == ""


def test_set_up_goes_on_without_a_qemu_that_loads_plugins(run, installer, static_qemu, tmp_path):
    result, _ = run(installer, ALSO="gcc-toy-1-gnu", BROKEN="yes")
    assert result.returncode == 0 and "there is no QEMU that loads plugins" in result.stderr
    assert not list(tmp_path.glob(".cache/unwindiff/*/*"))


@pytest.mark.parametrize("failing", [None, "lint", "test", "check", "conformance", "check-sanitizers"])
def test_check_all_goes_on_to_the_reports_and_fails_if_any_stage_did(run, tmp_path, failing):
    build = tmp_path / "build"
    (build / "objects").mkdir(parents=True)
    write_program(
        build / "bin" / "unwindiff",
        f'[ "$1" != report ] || (cd {build}; touch report.html report.xml report.md)',
    )
    write_program(
        tmp_path / "bin" / "make",
        f'echo "7 passed in 1.00s"; for last; do :; done; [ ${{last%-where-pinned}} != {failing} ]',
    )
    result, _ = run(REPOSITORY / "ci" / "check-all", build)
    summary = [line.split() for line in result.stdout.partition("== summary")[2].splitlines()[1:]]
    assert [words[0] for words in summary if words[1] == "FAILED"] == ([failing] if failing else [])
    assert result.returncode == bool(failing) and (build / "report.html").exists()
    assert "7 passed in 1.00s" in result.stdout.splitlines()[-3]


@pytest.fixture
def lint(run, tmp_path):
    """Runs the lint stage with Debian 12's linters, but for those whose script is given."""

    def run_lint(**others):
        scripts = {
            "clang-format": "echo Debian clang-format version 14.0.6",
            "clang-tidy": "echo Debian LLVM version 14.0.6",
            "python": 'case $2 in flake8) echo "5.0.4 (mccabe: 0.7.0)" ;; *) echo mypy 1.0.1 ;; esac',
            "shellcheck": "echo version: 0.9.0",
            "make": "",
        }
        for name, body in (scripts | others).items():
            write_program(tmp_path / "bin" / name, body)
        return run(REPOSITORY / "ci" / "lint-where-pinned", PYTHON="python")

    return run_lint


def test_all_of_debian_12s_linters_run_and_can_fail(lint):
    result, calls = lint(make="exit 2")
    assert calls.endswith(" lint-layers lint-format lint-tidy lint-flake8 lint-mypy lint-shell\n")
    assert (result.returncode, result.stdout) == (2, "")


def test_another_release_of_a_linter_is_named_and_not_run(lint):
    result, calls = lint(python="echo 1.15.0", shellcheck="echo 0.10.0")
    assert calls.endswith(" lint-layers lint-format lint-tidy\n") and result.returncode == 0
    assert result.stdout.endswith(": flake8 1.15.0, mypy 1.15.0, shellcheck 0.10.0\n")


def test_a_linter_that_is_missing_fails_the_stage(lint):
    result, _ = lint(shellcheck="exit 127")
    assert result.returncode == 2 and "cannot run shellcheck" in result.stderr


@pytest.mark.parametrize("wrapper, expected", [("exit 2", "real"), ("echo wrapped", "wrapped")])
def test_make_takes_another_kernels_perf_only_if_the_wrapper_fails(run, tmp_path, wrapper, expected):
    write_program(tmp_path / "bin" / "perf", wrapper)
    write_program(tmp_path / "tools" / "6.8.0-generic" / "perf", "echo real")
    (tmp_path / "Makefile").write_text(f"first:\n\t@perf; true\ninclude {REPOSITORY}/ci/ci.mk\n")
    result, _ = run("make", "-s", "-C", tmp_path, f"KERNEL_TOOLS={tmp_path}/tools", "first")
    assert result.stdout == f"{expected}\n"


def test_a_browser_that_is_only_a_stub_is_passed_over(tmp_path, monkeypatch):
    write_program(tmp_path / "stub", "exit 1")
    write_program(tmp_path / "real", "")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CALLS", os.devnull)
    assert find_working("stub", "real") == str(tmp_path / "real")
    with pytest.raises(AssertionError, match="none of stub runs"):
        find_working("stub")


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ([], "usage:"),
        (["../x"], "usage:"),
        (["--keep", "{folder}", "sid"], "neither empty nor a finished root"),
    ],
)
def test_no_root_is_made_for_bad_arguments_or_over_other_files(run, tmp_path, arguments, complaint):
    write_program(tmp_path / "bin" / "debootstrap", "")
    words = [word.format(folder=tmp_path) for word in arguments]
    result, calls = run(REPOSITORY / "ci" / "try-distribution", *words)
    assert (result.returncode, calls) == (2, "") and complaint in result.stderr
