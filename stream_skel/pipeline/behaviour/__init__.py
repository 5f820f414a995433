"""What each source of a stream of events does over time, as readings for an ordinary normal."""
