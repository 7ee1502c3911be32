"""Writes the coverage table of the conformance suite's captures, and fails on a gap."""

import argparse
import sys
from pathlib import Path

from conformance.captures import record
from conformance.cases import find_cases
from coverage.features import REQUIRED
from coverage.table import Coverage, gaps, markdown


def main() -> int:
    parser = argparse.ArgumentParser(prog="coverage", description=__doc__)
    parser.add_argument("output", type=Path, help="the Markdown file to write")
    parser.add_argument("captures", type=Path, nargs="*", help="default: those of `make conformance`")
    arguments = parser.parse_args()

    coverage = Coverage()
    for capture in arguments.captures or (record(case).capture for case in find_cases()):
        coverage.add_capture(capture)
    counts = coverage.counts()
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.output.write_text(markdown(counts))

    missing = gaps(counts)
    print(f"CFI coverage: {len(REQUIRED) - len(missing)} of {len(REQUIRED)} features; see {arguments.output}")
    if missing:
        print(f"no sample uses {', '.join(missing)}", file=sys.stderr)
    return 1 if missing else 0


sys.exit(main())
