"""What to learn, follow, hold and propose."""
