import pytest

from driver.audits import AUDITED

RIGHT = ".type {0}, @function\n{0}: .cfi_startproc\nret\n.cfi_endproc\n.size {0}, . - {0}\n"
WRONG = RIGHT.replace("ret", "push %rax\npop %rax\nret")


@pytest.fixture
def library(tmp_path):
    """Builds an x86_64 library with these right and wrong functions."""

    def build(name="libf.so", right=("good",), wrong=("bad",), more=""):
        source = tmp_path / "source.s"
        source.write_text("".join([*map(RIGHT.format, right), *map(WRONG.format, wrong), more]))
        (tmp_path / name).parent.mkdir(exist_ok=True)
        flags = "-shared", "-nostdlib", "-g", "-Wl,-z,noexecstack"
        return AUDITED["x86_64"].compile(source, tmp_path / name, *flags)

    return build
