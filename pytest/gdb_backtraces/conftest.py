import shlex
from pathlib import Path

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import unwindiff


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles a program of this folder."""

    def compile_program(arch, source, *flags):
        output = tmp_path_factory.mktemp("gdb") / Path(source).stem
        return ARCHITECTURES[arch].compile(Path(__file__).with_name(source), output, *flags)

    return compile_program


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    """Records a program, with GDB asked at every sample unless the options say otherwise."""

    def record_program(program, *options, env=None):
        capture = tmp_path_factory.mktemp("gdb") / "capture"
        unwindiff("record", "-o", capture, "--gdb", "all", *options, "--", program, env=env)
        return capture

    return record_program


@pytest.fixture(scope="session", params=ARCHITECTURES)
def arch(request):
    return request.param


@pytest.fixture(scope="session")
def handler_capture(arch, build, record):
    """Every instruction of the signal handler of frames.c, which is dynamic and has debug information."""
    return record(build(arch, "frames.c", "-g"), "--from", "handler", "--stack-size", 32768)


@pytest.fixture(scope="session")
def callback_capture(arch, build, record):
    """The same calls, under a callback from libc and no signal."""
    return record(build(arch, "frames.c", "-g"), "--from", "compare_quietly")


@pytest.fixture
def faulty_gdb(tmp_path):
    """The environment for a real GDB in which some Python runs before each command, as `command`."""

    def wrap(statement):
        script, wrapper = tmp_path / "fault.py", tmp_path / "faulty-gdb"
        script.write_text(
            "import os, gdb\n"
            "real_execute, backtraces = gdb.execute, 0\n"
            "def execute(command, **options):\n"
            "    global backtraces\n"
            "    backtraces += 'unwindiff-backtrace' in command\n"
            f"    {statement}\n"
            "    return real_execute(command, **options)\n"
            "gdb.execute = execute\n"
        )
        wrapper.write_text(f'#!/bin/sh\nexec gdb-multiarch -ix {shlex.quote(str(script))} "$@"\n')
        wrapper.chmod(0o755)
        return {"UNWINDIFF_GDB": str(wrapper)}

    return wrap
