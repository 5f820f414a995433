"""Readings as they come live: one or a few from each source, all through one compiled call."""
