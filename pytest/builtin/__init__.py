"""Tests of the built-in unwinder, and the files and samples that they assemble."""
