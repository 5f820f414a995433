"""Readings in, decisions and events out: sources, time features and alerts. Knows no broker."""
