"""Write a model file in today's format, with its next decisions, for later releases to open.

    python -m tests.model.format_1

Run it once, and commit the two files.
"""

import json
from pathlib import Path

from stream_skel.storage import FORMAT_VERSION
from tests.model.plant import JAM, LEAK, SURGE, eventful, propose, started

FOLDER = Path(__file__).parent / "formats"


def busy_model():
    """A model with a proposal, an accepted class, a merge and aliases."""
    model = started()
    model.accept(propose(model, JAM), name="jam")
    model.merge(propose(model, SURGE), into="jam")
    propose(model, LEAK)
    return model


def write(folder):
    model, X = busy_model(), eventful(200)[0].round(2)
    folder.mkdir(exist_ok=True)
    model.save(path := folder / f"format-{FORMAT_VERSION}.skel")
    kept = {"readings": X.to_dict("records"), "labels": list(model.observe_many(X).label)}
    path.with_suffix(".json").write_text(json.dumps(kept) + "\n")
    return path


if __name__ == "__main__":
    print(write(FOLDER))
