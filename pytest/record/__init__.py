"""Tests of `unwindiff record`."""
