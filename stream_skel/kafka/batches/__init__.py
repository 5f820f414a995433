"""Kafka's record batches. A package of its own, since kernels are cached by their package."""
