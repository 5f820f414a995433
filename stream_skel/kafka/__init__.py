"""The service's transport on Kafka: a monitor for each partition, kept exactly once."""
