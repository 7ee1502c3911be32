"""For `make shares`: how often DWARF, SFrame and frame pointers each give the true stack of a capture."""

import sys
from pathlib import Path
from typing import Any

from conformance.evidence import stream_stacks

METHODS = {"DWARF": "builtin-strict", "SFrame": "sframe", "frame pointers": "fp"}


def _own_stack(truth: dict[str, Any]) -> list[str]:
    """The pcs up to main, if they are all in its file. A library was built with other flags."""
    names = [frame["symbol"] for frame in truth["frames"]]
    frames = truth["frames"][: names.index("main") + 1] if "main" in names else []
    return [frame["pc"] for frame in frames] if len({frame["module"] for frame in frames}) == 1 else []


def shares(capture: Path) -> tuple[int, dict[str, int]]:
    """How many samples count, and on how many of them each method is right."""
    stacks = [_own_stack(truth) for truth in stream_stacks(capture, "execution")]
    right = dict.fromkeys(METHODS, 0)
    for method, unwinder in METHODS.items():
        for answer, pcs in zip(stream_stacks(capture, unwinder), stacks, strict=True):
            right[method] += bool(pcs) and [frame["pc"] for frame in answer["frames"][: len(pcs)]] == pcs
    return sum(map(bool, stacks)), right


def main(captures: list[str]) -> int:
    if not captures:
        print("usage: make shares CAPTURES='CAPTURE...'", file=sys.stderr)
        return 2
    for capture in captures:
        count, right = shares(Path(capture))
        if not count:
            print(f"{capture} has no true stack that stays in one file up to main", file=sys.stderr)
            return 2
        print(
            f"{capture}: {count:,} samples",
            *(f"{name} {right[name] / count:.2%}" for name in METHODS),
            sep=", ",
        )
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
