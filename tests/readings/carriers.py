"""The same rows, as each carrier would bring them."""

import csv
import json
from types import SimpleNamespace

import pandas as pd

from stream_skel.files import open_table
from stream_skel.readings import Batch, read_frame, read_messages


def message(value, key=None, headers=(), timestamp=-1):
    data = value if isinstance(value, bytes | None) else json.dumps(value).encode()
    return SimpleNamespace(value=data, key=key, headers=list(headers), timestamp=timestamp)


def from_messages(schema, messages, **options):
    return Batch.concatenate([part.batch for part in read_messages(schema, messages, **options)])


def save_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def save_json_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def from_file(schema, path):
    with open_table(path, live=True, expect=(*schema.numeric_fields, *schema.other_fields)) as file:
        return list(file.batches(schema))


def every_way(schema, rows, folder, size):
    """By carrier, the batches that it gives. Some bring `size` rows at a time."""
    parts = [rows[start : start + size] for start in range(0, len(rows), size)]
    return {
        "frame": [read_frame(schema, pd.DataFrame(rows))],
        "small frames": [read_frame(schema, pd.DataFrame(part)) for part in parts],
        "dicts": [read_frame(schema, [row]) for row in rows],
        "csv": from_file(schema, save_csv(folder / "rows.csv", rows)),
        "json lines": from_file(schema, save_json_lines(folder / "rows.jsonl", rows)),
        "messages": [from_messages(schema, [*map(message, part)]) for part in parts],
        "arrays": [from_messages(schema, [*map(message, parts)])],
    }
