"""What may be typed on the command line, as data. It imports nothing heavy, so --help is quick."""
