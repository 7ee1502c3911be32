"""Judges the unwinders on whole runs of real programs."""
