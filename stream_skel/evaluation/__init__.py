"""Scoring a model on labelled readings. `stream-skel evaluate` and the benchmarks share it."""
