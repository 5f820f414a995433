"""The last stage of a source: its alerts, their history and the answers to them."""
