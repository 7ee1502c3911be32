"""Tests of `unwindiff audit`, with its fuzzer, its planted bugs and its benchmark."""
