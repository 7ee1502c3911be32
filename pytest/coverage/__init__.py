"""Which parts of the CFI format the suite's samples really used. docs/coverage.md has the method."""
