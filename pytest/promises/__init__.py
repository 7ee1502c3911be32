"""Holds today's build to what each release stored, printed and accepted. freeze.py makes the archives."""
