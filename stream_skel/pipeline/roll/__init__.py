"""The roll call: which sources have stopped sending."""
