"""Every released command and option is accepted, and every released JSON field is written."""

import pytest

from driver.command import unwindiff
from promises.archives import read
from promises.observations import JSON_COMMANDS, written_fields


def test_every_command_takes_every_option_that_it_did(release):
    """Options are parsed in order, so `--help` is reached only if all before it were accepted."""
    commands = read(release / "options.json")
    assert ["--gdb", "off"] in commands["record"]
    for command, options in commands.items():
        unwindiff(command, "--no-such-option", "--help", status=2)
        for option in options:
            assert f"unwindiff {command}" in unwindiff(command, *option, "--help").stdout


@pytest.mark.parametrize("name", JSON_COMMANDS)
def test_every_json_field_is_written_with_the_type_that_it_had(release, name, tmp_path):
    released = read(release / "fields.json")[name]
    assert len(released) > 10
    assert set(released) - set(written_fields(release, name, tmp_path)) == set()
