"""Tests of the adapters, their protocol and the commands around them."""
