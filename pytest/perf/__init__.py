"""Tests of the perf.data reader, the process maps and `unwind`, and what they share."""
