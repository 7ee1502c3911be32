"""Tests of bisect and compare. The name keeps clear of Python's own bisect module."""
