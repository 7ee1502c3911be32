"""Writes programs whose functions have random frame shapes and CFI that is correct by construction.

functions.py chooses instructions and state.py follows their effect on symbolic values. At each instruction
spelling.py keeps or picks rules among those that the state proves, so no rule is ever written down by shape.
"""
