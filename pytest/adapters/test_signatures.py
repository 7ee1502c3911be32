"""perf.data has no authentication mask, and every unwinder is given the same inferred one."""

import json
from pathlib import Path

import pytest

from conformance.corpus import CAPTURES
from driver.command import unwind

SIGNING = CAPTURES / "arm64-ext" / "return_signing.pac-ret-aarch64"
BARE = ("--symfs", SIGNING / "root")


def stacks(lines, mask=0):
    return [[int(frame["pc"], 16) & ~mask for frame in line["frames"]] for line in lines]


@pytest.mark.parametrize("unwinder", ["builtin", "libunwind", "libdw", "gdb"])
def test_a_capture_and_its_perf_data_give_the_same_answers(unwinder):
    assert stacks(unwind(SIGNING / "perf.data", unwinder, *BARE)) == stacks(unwind(SIGNING, unwinder))


def test_an_adapter_gets_a_mask_that_covers_every_signature_and_no_address(tmp_path, monkeypatch):
    def masks(source, *options):
        log = tmp_path / source.name
        monkeypatch.setenv("ADAPTER_LOG", str(log))
        unwind(source, Path(__file__).with_name("scripted.py"), *options)
        requests = map(json.loads, log.read_text().splitlines())
        return [request["extras"]["pauth_mask"] for request in requests if request["type"] == "unwind"]

    truth = unwind(SIGNING, "execution")
    assert truth
    for recorded, inferred, line in zip(
        masks(SIGNING), masks(SIGNING / "perf.data", *BARE), truth, strict=True
    ):
        assert recorded and inferred & recorded == recorded
        assert stacks([line], inferred) == stacks([line])
