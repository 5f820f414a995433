"""`python -m stream_skel` is `stream-skel`."""

import sys

from stream_skel.cli import main

if __name__ == "__main__":
    sys.exit(main())
