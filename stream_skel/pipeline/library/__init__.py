"""The fleet's named faults, each kept as a departure from its source's normal."""
