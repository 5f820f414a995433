"""A pipe's lines are answered as they arrive, and a long file is never held whole."""

import concurrent.futures
import gzip
import io
import os
import sys
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from stream_skel.files import FileOptions, open_table, text
from stream_skel.readings import Schema
from tests.files.reading import read

SCHEMA = Schema(sensors=("a", "b"))


@pytest.fixture
def pipe(monkeypatch):
    reader, writer = os.pipe()
    with os.fdopen(reader) as stdin, os.fdopen(writer, "wb", buffering=0) as end:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield end


@pytest.mark.parametrize(
    ("opening", "lines", "expected"),
    [
        (["a,b\n"], ["1,2\n", "3,4\r\n", "5,6\n"], [[1, 2], [3, 4], [5, 6]]),
        (["Logger 7, v2\n", "\n", "b;", "a\n"], ["1,5;2\n", "3;4,5\n"], [[2, 1.5], [4.5, 3]]),
        (["a,b\n"], ["ERR,ERR\n", "1,2,3\n", "1,2\n"], [[], None, [1, 2]]),
        (["TOA5,1,2,x\n", "a,b\n", "Celsius,TS\n", "Avg,Max\n"], ["1,2\n"], [[1, 2]]),
        (["a,b\n"], ["1,2,3\n", "1,2\n"], [None, [1, 2]]),
        (['"a","b"\n'], ['"1",5,6\n', '"2",7,8\n'], [[5, 6], [7, 8]]),
        (
            [],
            ['{"c": 0, "a": 1, "b": 2}\n', "oops\n", '{"b": 4, "a": 3}\n'],
            [[1, 2], None, [3, 4]],
        ),
    ],
)
def test_each_line_is_answered_before_the_next_is_written(pipe, opening, lines, expected):
    def batches():
        with open_table("-", live=True, expect=["a", "b"]) as table:
            yield from table.batches(SCHEMA)

    stream, answers = batches(), []
    with concurrent.futures.ThreadPoolExecutor(1) as reader, pipe:
        for pieces in [[*opening, lines[0]], *[[line] for line in lines[1:]]]:
            answer = reader.submit(next, stream)
            for piece in pieces:
                pipe.write(piece.encode())
            batch = answer.result(timeout=60)
            answers.append(None if batch.refusals else [*filter(np.isfinite, batch.numbers[0])])
    assert answers == expected


@pytest.mark.parametrize("first", ["Connected to logger 7\n", '.5, "b": 2}\n'])
def test_json_is_read_below_a_first_line_that_came_alone(pipe, monkeypatch, first):
    monkeypatch.setattr(text, "BLOCK_BYTES", len(first))
    with pipe:
        pipe.write(f'{first}{{"a": 1, "b": 2}}\n'.encode())
    assert answers_to_pipe() == [None, [1, 2]]


@pytest.mark.parametrize(("header", "row"), [("a,b\n", "1,2\n"), ("", '{"a": 1, "b": 2}\n')])
def test_an_endless_line_is_one_refused_row(pipe, monkeypatch, header, row):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)
    monkeypatch.setattr(text, "MAX_LINE", 1000)
    with pipe:
        pipe.write(f"{header}{row}3,{'4' * 5000}\n{row}".encode())
    assert answers_to_pipe() == [[1, 2], None, [1, 2]]


def answers_to_pipe():
    with open_table("-", live=True, expect=["a", "b"]) as table:
        return [
            None if row in batch.refusals else values
            for batch in table.batches(SCHEMA)
            for row, values in enumerate(batch.numbers.tolist())
        ]


def parquet():
    file = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"a": [1.5, 2.5]}), file)
    return file.getvalue()


@pytest.mark.parametrize("features", [None, ["a"]], ids=["seed", "run"])
@pytest.mark.parametrize("form", ["csv", "gzip", "parquet"])
def test_every_format_comes_through_a_pipe(pipe, form, features):
    csv = b"a\n1.5\n2.5"
    with pipe:
        pipe.write({"csv": csv, "gzip": gzip.compress(csv), "parquet": parquet()}[form])
    assert read("-", features).values == [[1.5], [2.5]]


def test_memory_does_not_grow_with_the_file(write, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1 << 15)

    def peak(rows):
        path = write("a,b\n" + "1.2345678,8.7654321\n" * rows)
        tracemalloc.start()
        with open_table(path) as table:
            assert sum(len(batch.lines) for batch in table.batches(SCHEMA)) == rows
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(200_000) < 1.5 * peak(20_000)


@pytest.mark.parametrize(
    ("lines", "options", "waited_for"),
    [
        (["Rate,10", "Gain,2", "a,b", "1,2", "3,4"], {}, 4),
        (["a,b", "V,A", "1,2", "3,4"], {}, 3),
        (["a,c", "1,2", "3,4"], {}, 2),
        (["1,2", "3,4"], {"names": ("a", "b")}, 1),
        (["c,d", *["1,2"] * 9], {}, 7),
        (["no table"] * 60, {}, 50),
    ],
)
def test_a_pipe_is_read_only_until_its_layout_is_plain(
    pipe, monkeypatch, lines, options, waited_for
):
    pipe.close()
    taken = []
    pieces = (taken.append(line) or f"{line}\n" for line in lines)
    monkeypatch.setattr(text.Text, "_pieces", lambda _: pieces)
    with open_table("-", FileOptions(**options), live=True, expect=["a", "b"]):
        assert len(taken) == waited_for


def test_a_quoted_line_break_waits_for_its_end_but_a_stray_quote_does_not(pipe, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 4)
    with pipe:
        pipe.write(b'a,b,c\n1,2,x\n3,4,"y\nz"\n5,"6,x\n7,8,x\n')
    assert answers_to_pipe() == [[1, 2], [3, 4], None, [7, 8]]
