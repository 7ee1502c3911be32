"""Files that are not where they were, or whose names are not text."""

import os
import shutil

import pytest

from driver.command import check
from record.recordings import EVERY_ENGINE, HOST, Recording


@pytest.mark.parametrize("machine", EVERY_ENGINE, ids=str)
@pytest.mark.parametrize("scene", ["unlinked", "memfd"])
@pytest.mark.parametrize("folder", ["plain", os.fsdecode(b"caf\xe9")], ids=["plain", "latin-1"])
def test_a_library_is_captured_wherever_it_came_from(machine, scene, folder, workshop, tmp_path, capture):
    (tmp_path / folder).mkdir()
    program = shutil.copy(workshop.build(HOST, "elusive.c"), tmp_path / folder)
    library = shutil.copy(workshop.build(HOST, "library.c", "-shared", "-fPIC"), tmp_path / folder)
    recording = Recording(machine, capture, "--gdb", "all", "--from", "work", "--", program, scene, library)

    assert not os.path.exists(library)
    assert recording.stacks_in("leaf") == {("leaf", "in_library", "work", "main", "_start")}
    for run in check("-u", "builtin", "-u", "gdb", capture, status=0).values():
        assert run["outcomes"] == {"correct": len(recording.truth)}
