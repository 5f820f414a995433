"""The peer of `stream-skel run`: River reads a CSV file, predicts, learns and writes JSON Lines.

python -m scripts.benchmark.river_run FILE FEATURE...
"""

import json
import sys

from river import stream, tree

if __name__ == "__main__":
    path, *features = sys.argv[1:]
    model = tree.HoeffdingTreeClassifier()
    for x, y in stream.iter_csv(path, target="label", converters=dict.fromkeys(features, float)):
        sys.stdout.write(json.dumps({"label": model.predict_one(x)}) + "\n")
        model.learn_one(x, y)
