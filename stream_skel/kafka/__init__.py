"""The service: a pipeline for each partition, kept exactly once by Kafka's transactions."""
