"""Separated text as people, Windows and spreadsheets save it."""

import gzip
import random

import msgspec
import pytest

from stream_skel.errors import SkelError
from stream_skel.files import open_table, separated, text
from stream_skel.readings import Schema
from tests.files.reading import read

FEATURES = ["temp °C", "flow"]


def sample(count):
    chance = random.Random(0)
    values = [
        [round(chance.gauss(0, 9), 2), round(chance.gauss(2500, 90), 1)] for _ in range(count)
    ]
    labels = [["idle", "fuite é"][i % 2] for i in range(count)]
    rows = [
        f"2024-03-01T{i // 60:02}:{i % 60:02},{a},{b},{label}"
        for i, ((a, b), label) in enumerate(zip(values, labels, strict=True))
    ]
    return "\n".join(["time,temp °C,flow,state", *rows, ""]), values, labels


def each_line(change):
    return lambda t: "".join(change(line) + "\n" for line in t.splitlines())


def european(t):
    return t.replace(",", ";").replace(".", ",")


def quoted(line):
    return ",".join(f'"{field}"' for field in line.split(","))


SAME_TABLE = {
    "plain": lambda t: t,
    "gzip": lambda t: gzip.compress(t.encode()),
    "byte-order mark and CRLF": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "CR": lambda t: t.replace("\n", "\r"),
    "CR CR LF": lambda t: t.replace("\n", "\r\r\n"),
    "no last newline": str.rstrip,
    "tabs": lambda t: t.replace(",", "\t"),
    "bars": lambda t: t.replace(",", "|"),
    "aligned": each_line(lambda line: "  " + quoted(line).replace(",", "   ")),
    "space after separator": each_line(lambda line: quoted(line).replace(",", ", ")),
    "all quoted": each_line(quoted),
    "decimal commas": european,
    "quoted decimal commas": each_line(lambda line: quoted(line).replace(".", ",")),
    "thousands points": lambda t: thousands(t, "."),
    "thousands spaces": lambda t: thousands(t, "\u00a0"),
    "typographic minus": lambda t: t.replace(",-", ",\u2212"),
    "trailing separator": each_line(lambda line: line + ","),
    "trailing separator below the header": lambda t: t.replace("\n", ",\n").replace(",\n", "\n", 1),
    "title": lambda t: "Pump 7, north hall\n\n" + t,
    "padded details": lambda t: "Serial,1234,,\nRate,10,,\nGain,2,,\nSite,A,,\n,,,\n" + t,
    "separator hint": lambda t: "sep=;\n" + european(t),
    "group names": lambda t: "when,process,process,\n" + t,
    "units": lambda t: t.replace("\n", "\n,°C,l/min,\n", 1),
    "units and statistics": lambda t: t.replace("\n", "\n,°C,l/min,\n,Avg,Avg,Smp\n", 1),
    "units in a logger's own words": lambda t: (
        "TOA5,Site,CR1000,1,Std.5,prog,111,Fast\n"
        + t.replace("\n", "\nTS,Celsius,litres a minute,Unitless\n,Avg,Avg,Smp\n", 1)
    ),
    "header and units again": lambda t: t.replace("\n", "\n,°C,l/min,\n", 1).replace(
        "idle\n", "idle\n" + t.splitlines()[0] + "\n,°C,l/min,\n"
    ),
    "dashes for units": lambda t: t.replace("\n", "\n,-,-,\n", 1),
    "header in a fields comment": lambda t: "#separator ,\n#fields " + t + "#close 2024\n",
    "annotations again": lambda t: "#type,a,b,c\n" + t.replace("idle\n", "idle\n#type,a,b,c\n"),
    "comments left off": lambda t: t.replace("state", "state,Comment"),
    "commented header": lambda t: "# logged by hand\n# " + t,
    "empty rows": lambda t: t.replace("idle\n", "idle\n,,,\n \n") + ",,,\n" * 99,
    "header again": lambda t: t.replace("idle\n", "idle\n" + t.splitlines()[0] + "\n"),
    "code fence": lambda t: f"```csv\n{t}```\n",
    "reversed columns": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "decomposed accents": lambda t: t.replace("é", "e\u0301", 2),
    "row names from R": lambda t: "\n".join(
        f'"{i}",{line}' if i else quoted(line) for i, line in enumerate(t.splitlines())
    ),
    "unquoted row names from R": lambda t: "\n".join(
        f"{i},{line}" if i else line for i, line in enumerate(t.splitlines())
    ),
    "index from pandas": lambda t: "\n".join(
        f"{i or ''},{line}" for i, line in enumerate(t.splitlines())
    ),
    "joined files with byte-order marks": lambda t: t.replace(
        "idle\n", "idle\n\ufeff" + t.splitlines()[0] + "\n"
    ),
    "line break in a note": each_line(lambda line: line + ',"a,\n\nb"'),
}


def thousands(t, mark):
    header, *rows = [line.split(";") for line in european(t).splitlines()]
    rows = [[when, temp, flow[0] + mark + flow[1:], state] for when, temp, flow, state in rows]
    return "\n".join(";".join(row) for row in [header, *rows])


@pytest.mark.parametrize("count", [4, 150])
@pytest.mark.parametrize("features", [None, FEATURES], ids=["seed", "run"])
@pytest.mark.parametrize("form", SAME_TABLE)
def test_each_way_of_saving_gives_the_same_table(write, form, features, count):
    content, values, labels = sample(count)
    got = read(write(SAME_TABLE[form](content)), features, label="state")
    order = [got.features.index(name) for name in FEATURES]
    assert sorted(got.features) == sorted(FEATURES)
    assert [[row[i] for i in order] for row in got.values] == values
    assert (got.labels, got.refusals) == (labels, {})


@pytest.mark.parametrize("form", SAME_TABLE)
def test_the_header_is_found_with_no_name_to_look_for(write, form):
    got = read(write(SAME_TABLE[form](sample(20)[0])))
    assert (sorted(got.features), len(got.values)) == (sorted(FEATURES), 20)


def test_names_match_across_case_and_spaces_but_an_exact_name_wins(write):
    path = write(["TEMP C ,Flow,flow,STATE", "1.5,2,3,a"])
    assert read(path, ["temp_c", "flow", "Flow"], label="state").values == [[1.5, 3, 2]]
    assert read(write(["t,b", "1.5,2"]), ["T", "t"]).values == [[None, 1.5]]


@pytest.mark.parametrize("line", [2, 3, 1500, 3001])
@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("x,1.5,idle", "has 3 fields where 4 are expected"),
        ("x,1,5,2500,idle", "has 5 fields where 4 are expected"),
        ('x,"1.5,2500,idle', "has 2 fields where 4 are expected"),
        ("Total,99.5,9999,", "totals"),
    ],
)
def test_a_bad_row_is_refused_in_its_place_and_costs_nothing_else(write, line, row, said):
    content, values, _ = sample(3000)
    lines = content.splitlines()
    lines[line - 1], values[line - 2] = row, [None, None]
    got = read(write(lines), label="state")
    assert (got.features, got.values, got.lines) == (FEATURES, values, list(range(2, 3002)))
    assert list(got.refusals) == [line]
    assert said in got.refusals[line]


@pytest.mark.parametrize("line", [2, 1500])
@pytest.mark.parametrize("cell", ["ERR", "1_000", '"2,500"', "inf", "1e300"])
def test_a_bad_cell_garbles_its_sensor_and_costs_nothing_else(write, line, cell):
    content, values, _ = sample(3000)
    lines = content.splitlines()
    lines[line - 1], values[line - 2] = f"x,1.5,{cell},idle", [1.5, "garbled"]
    got = read(write(lines), label="state")
    assert (got.features, got.values, got.refusals) == (FEATURES, values, {})


def test_missing_markers_match_as_text_and_as_numbers(write):
    rows = ["-999,1.5", "-999.0,NA", "off,", "2.5, n/a", "None,nan"]
    for copies in (1, 30):
        got = read(write(["a,b", *rows * copies]), ["a", "b"], missing=("-999", "off"))
        assert got.values == [[None, 1.5], *[[None] * 2] * 2, [2.5, None], [None] * 2] * copies
        assert all("none of the features" in why for why in got.refusals.values())
        assert len(got.refusals) == 3 * copies


def test_decimal_commas_that_start_late_are_read(write):
    got = read(write(["a;b", *["1;7"] * 2000, "1,5;2,25"]), ["a", "b"])
    assert (got.values[-1], got.refusals) == ([1.5, 2.25], {})


def test_an_ambiguous_comma_is_asked_about_not_guessed(write):
    path = write(["a\tb", "1,234\t7", "2,345\t9", "3,999\t8"])
    with pytest.raises(SkelError, match=r"'a' .* '1,234'.* `decimal`"):
        read(path)
    assert read(path, decimal=",").values[0] == [1.234, 7]
    assert read(path, decimal=".").values[0] == [1234, 7]


def test_one_column_with_decimal_commas_is_one_column(write):
    assert read(write(["temp", "21,5", "22,25", "20,5"])).values == [[21.5], [22.25], [20.5]]


def test_no_header_loses_no_row_and_is_said(write):
    path = write([" Station", " 37.7 2317 m version 1", " 1.5  2 7", "-2.5 31 7", " 3.5  4 9"])
    got = read(path)
    assert (got.features, got.lines) == (["column1", "column2", "column3"], [3, 4, 5])
    assert "no header" in got.notes[0]
    assert "line 3" in got.notes[1]
    assert read(path, ["z"], names=("x", "y", "z")).values == [[7], [7], [9]]
    with pytest.raises(SkelError, match=r"none of the features 'z'.*`names`"):
        read(path, ["z"])


def test_a_column_of_states_needs_no_name_to_be_a_feature(write):
    got = read(
        write([f"2026-03-14 00:{i:02},{'RUN' if i < 9 else 'OFF'},{i % 7}.5" for i in range(20)])
    )
    assert (got.schema.time, got.schema.features) == ("column1", ("column3", "column2"))


def test_a_bracketed_time_is_one_field_between_spaces(write):
    got = read(write([f"[14/Mar/2026:13:00:0{i} +0100] 0.{i * 7}1" for i in range(5)]))
    assert (got.features, got.times[0]) == (["column2"], 1_773_489_600_000_000)


@pytest.mark.parametrize(
    ("top", "row"),
    [
        (["a,b,c", "°C,[bar],-"], "{}.5,2.5,3.5"),
        (["x,y,z", "°C,bar,", "Avg,Max,Smp"], "{}.5,2.5,3.5"),
        (["Y_Unit_Label,°C,bar,", "End_of_Header,,,", "X_Value,a,b,c"], "0.{},1.5,2.5,3.5"),
        (["a (°C),b [bar],c (inlet)"], "{}.5,2.5,3.5"),
        (["a,b,c"], "{}.5 °C,2.5 bar,3.5"),
    ],
)
def test_units_are_kept_from_wherever_the_seed_gives_them(write, top, row):
    schema = read(write([*top, *map(row.format, range(9))])).schema
    assert [schema.units.get(name) for name in schema.sensors] == ["°C", "bar", None]


def test_headers_made_of_numbers(write):
    rows = ["0.5,1.5,2.5", "0.7,1.1,2.2"]
    assert read(write(["0,1,2", *rows])).features == ["0", "1", "2"]
    assert read(write(["400,410,420", *rows]), header_line=1).features == ["400", "410", "420"]
    assert len(read(write(["0,1,2", *rows]), header_line=0).values) == 3


@pytest.mark.parametrize(
    ("top", "row", "features", "garbled"),
    [
        (["temp", "ERR"], "{}.5", ["temp"], [2]),
        (["My log", "temp"], "{}.5", ["temp"], []),
        (["a,b", "ERR,oops"], "{}.5,2.5", ["a", "b"], [2]),
        (["name,a", "s99,oops"], "s{},2.5", ["a"], [2]),
        (["Operator:,Ann", "a,b"], "{}.5,2.5", ["a", "b"], []),
        (["Site,North", "Operator,Ann", "a,b"], "{}.5,2.5", ["a", "b"], []),
        (["Na,K"], "{}.5,2.5", ["Na", "K"], []),
        (["sample,400,410,420"], "s{},1.5,2.5,3.5", ["400", "410", "420"], []),
    ],
)
def test_a_header_is_told_from_what_resembles_it(write, top, row, features, garbled):
    got = read(write([*top, *map(row.format, range(9))]))
    lines = [line for line, row in zip(got.lines, got.values, strict=True) if "garbled" in row]
    assert (got.features, lines, got.refusals) == (features, garbled, {})


def test_points_beside_decimal_commas_are_thousands_unless_it_may_be_a_slip(write):
    assert read(write(["a;b", "1,5;19.721", "2,5;18.003"])).values[0] == [1.5, 19721]
    assert read(write(["a;b", "1,5;19.721", "2,5;18"])).values[0] == [1.5, "garbled"]


def test_a_later_file_keeps_the_seeds_marks_where_it_shows_none_of_its_own(write):
    schema = read(write(["a;b;c;d", "1,5;1.423;0.987;0,5", "2,5;2.889;1.003;0,5"])).schema

    def later(*lines):
        with open_table(write(list(lines)), live=True) as table:
            return next(table.batches(schema)).numbers[0, :3].tolist()

    assert later("a;b;c", "1;1.500;1.234", "2;3;1.235") == [1, 1500, 1.234]
    assert later("a,b,c", "1,1.500,1.234") == [1, 1.5, 1.234]


def test_the_seeds_options_serve_a_later_file_that_needs_them_and_no_other(write):
    schema = read(write(["1.5,2.5", "3.5,4.5"]), names=("a", "b")).schema
    for lines in (["7.5,8.5"], ["b;a", "8.5;7.5"]):
        with open_table(write(lines), remembered=schema.file, expect=schema.sensors) as table:
            assert next(table.batches(schema)).numbers.tolist() == [[7.5, 8.5]]


def test_repeated_names_stay_two_columns(write):
    got = read(write(["a,a,", "1.5,2.5,3.5", "4.5,5.5,6.5"]))
    assert (got.features, got.values[0]) == (["a", "a_2", "column3"], [1.5, 2.5, 3.5])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_then_read(write, encoding):
    content, values, labels = sample(9)
    path = write(content.encode(encoding))
    with pytest.raises(SkelError, match=f"`encoding.*{encoding}"):
        read(path)
    got = read(path, label="state", encoding=encoding)
    assert (got.values, got.labels) == (values, labels)


def test_a_label_with_bad_bytes_refuses_its_row_only(write):
    got = read(write(b"a,b\n1.5,ok\n2.5,caf\xe9\n"), ["a"], label="b")
    assert got.values == [[1.5], [None]]
    assert "`encoding`" in got.refusals[3]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,5,2,5\n1,6,2,7\n3,1,4,1\n", "2 column names, and most rows have 4"),
        ('"a","b"\n"x",1,5\n"x",2,5\n"y",3,5\n', "2 column names, and most rows have 3"),
        ("a,b,c\n1.5,2\n1.6,2\n3.1,4\n", "3 column names, and most rows have 2"),
        ("a,b\nx,y\nz,w\n", "no column to use as a feature .*'a': text"),
        ("[1.5, 2]\n[2.5, 3]\n", "JSON arrays"),
        ("1.5," * 9000 + "\n", "9,000 columns, over the limit"),
        ('{"status":"success","data":{"resultType":"matrix","result":[]}}', "Prometheus.*jq"),
        ("pump,unit=p\\ 1 flow=38.5,on=true 1773446400000000000\n", "line protocol"),
        ("pump flow=38.5 1773446400\n", "line protocol"),
        ("1 1:0.5 2:0.25 3:7\n", "LIBSVM"),
        ('[\n {"a": 1}\n]\n', "jq"),
        (b"PK\x03\x04\x14\x00", "Save the sheet as CSV"),
        (b"\x28\xb5\x2f\xfd\x04\x58", "not text"),
        (gzip.compress(sample(99)[0].encode(), mtime=0)[:-30], "cut or damaged gzip"),
        (b"PAR1\x15\x04 and no more", "cut or damaged Parquet"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_is_explained(write, content, said):
    with pytest.raises(SkelError, match=said):
        read(write(content))


def test_an_endless_line_is_refused(write, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE", 1000)
    with pytest.raises(SkelError, match=r"Line 2 .* over the limit"):
        read(write("a,b\n" + "1," * 1000))


def test_a_name_is_never_a_pattern(write):
    write(["a,b", "7.5,7"], "x1.csv")
    assert read(write(["a',*", "1.5,2"], "x[1]*.csv"), ["*", "a'"]).values == [[2, 1.5]]


ODD_CELLS = [
    *[
        "",
        " ",
        "NA",
        "nan",
        "-inf",
        "1e400",
        "+1",
        ".5",
        "5.",
        " 7 ",
        "0x10",
        "1,5",
        "1.234",
        "1,234",
    ],
    *[
        "ERR",
        "true",
        '"3"',
        ' "4"',
        '"',
        'a"b',
        '"x\ny"',
        '"a""b"',
        "#",
        "Total",
        "\0",
        "1e5",
        "1d5",
    ],
]


def messages(path):
    """Each row's line, and what a service on standard input gets for it."""
    with open_table(path, live=True, expect=["x", "y"]) as table:
        pairs = [pair for block in table.messages(Schema(sensors=("x", "y"))) for pair in block]
    return msgspec.json.decode(msgspec.json.encode(pairs))


def test_the_records_of_a_file_of_many_blocks_are_whole(write, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    with open_table(write(["x,y", *(f"{n}.5,7" for n in range(3000))])) as table:
        rows = [row for block in table.records() for row in block.items]
    assert rows == [{"x": n + 0.5, "y": 7} for n in range(3000)]


def test_messages_from_a_regular_block_keep_infinity_and_what_is_carried(write, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    path = write(["x,y,id", *["1.5,7,007"] * 1500, "1e999,7,007", *[",7,007"] * 200])
    with open_table(path, live=True) as table:
        blocks = table.messages(Schema(sensors=("x", "y")), carry=["y"])
        assert {msgspec.json.encode(row) for block in blocks for row in block.items} == {
            b'{"x":%s,"y":7,"id":"007"}' % x for x in (b"1.5", b'"1e999"', b"null")
        }


@pytest.mark.parametrize("seed", range(30))
def test_neither_the_short_cut_nor_block_edges_change_what_is_read(write, monkeypatch, seed):
    chance = random.Random(seed)
    separator, mark = chance.choice([",.", ";,", "\t."])
    rows = [[f"t{i}", f"{i}{mark}25", f"-{i}", "ab"[i % 2], ""] for i in range(1400)]
    for row in chance.sample(rows, chance.choice([3, 30, 300])):
        place = chance.randrange(5)
        row[place : place + chance.choice([0, 1, 1, 1, 2, 5])] = [chance.choice(ODD_CELLS)]
    path = write([separator.join(row) for row in [["at", "x", "y", "state"], *rows]])

    quick, sent = read(path, ["y", "x", "absent"], label="state"), messages(path)
    monkeypatch.setattr(separated, "_FEW_ROWS", 10**9)
    monkeypatch.setattr(text, "BLOCK_BYTES", chance.choice([61, 997]))
    assert read(path, ["y", "x", "absent"], label="state") == quick
    assert messages(path) == sent
    assert len(quick.values) > 1300


@pytest.mark.parametrize(
    ("lines", "options", "features", "first"),
    [
        (["Kiln 2", "a,b", "1.5 °C,2 bar", "2.5 °C,3 bar"], {}, ["a", "b"], [1.5, 2]),
        (["a,b", "[psig],[gpm]", "1.5,2", "2.5,7"], {}, ["a", "b"], [1.5, 2]),
        (["a,b", "(1.5),2.5-", "1'000.5,7"], {}, ["a", "b"], [-1.5, -2.5]),
        (["a;b", "1,234;7", "2,345;9"], {}, ["a", "b"], [1.234, 7]),
        (["a;b", "1.234;7", "2.345;9"], {}, ["a", "b"], [1.234, 7]),
        (["a|b", "1,234|7", "2,345.5|9", "3,456.5|8"], {}, ["a", "b"], [1234, 7]),
        (["Site,North", "", "a,b", "1.5,2", "2.5,7"], {}, ["a", "b"], [1.5, 2]),
        (["a;b", "1 234,5;1'000", "2 345,5;2'000"], {}, ["a", "b"], [1234.5, 1000]),
        (["a|b", "1,234 kW|7", "2,5 kW|9", "3,5 kW|8"], {}, ["a", "b"], [1.234, 7]),
        (["a,b", "inf,2", "inf,7", "1.5,3"], {}, ["a", "b"], ["garbled", 2]),
        (
            ["a;b", "-9,5;2", "1,5;7"],
            {"decimal": ",", "missing": ("-9,50",)},
            ["a", "b"],
            [None, 2],
        ),
        (["a:b", "1.5:2", "2.5:7"], {"separator": ":"}, ["a", "b"], [1.5, 2]),
        (["x,y", "7,8", "a,b", "1.5,2"], {"header_line": 3}, ["a", "b"], [1.5, 2]),
        (["x,y", "1.5,2", "2.5,7"], {"names": ("a", "b")}, ["a", "b"], [1.5, 2]),
        (["1.5,2,", "2.5,7,"], {}, ["column1", "column2"], [1.5, 2]),
        (["3,5,8", "1.5,2,3", "2.5,7,1"], {}, ["column1", "column2", "column3"], [3, 5, 8]),
        (["0,1", "1.5,7", "2.5,3"], {}, ["column1", "column2"], [0, 1]),
        (["off,8,5,3", "on,1.5,7,2", "on,2,3,1"], {}, ["column2", "column3", "column4"], [8, 5, 3]),
    ],
)
def test_less_usual_tables(write, lines, options, features, first):
    got = read(write(lines), **options)
    assert (got.features, got.values[0], got.refusals) == (features, first, {})


def test_what_was_assumed_is_said_unless_the_user_said_it(write):
    path = write(["Kiln 2", "0;1;2", "1,5;2,5;3,5", "2,5;1,5;0,5"])
    assert read(path, header_line=2, decimal=",").notes == []
    assert "decimal commas" in read(write(["a;b", "1,5;2"])).notes[0]
    assert "taken as names" in read(write(["0,1,2", "1.5,2.5,3.5"])).notes[0]


def test_options_that_do_not_fit_the_file_are_explained(write):
    path = write(["a,b", "", "1.5,2", "2.5,3", "3.5,1"])
    with pytest.raises(SkelError, match=r"Line 2 of .* is empty"):
        read(path, header_line=2)
    with pytest.raises(SkelError, match="`names` has 3 names"):
        read(path, names=("x", "y", "z"))


def test_a_reading_is_never_taken_for_a_header_or_a_total(write):
    assert len(read(write(["0,1,2", "1.5,2.5,3.5", "0,1,2"])).values) == 2
    assert read(write(["meter,a", "north,1.5", "Total,2.5", "south,0.5"])).refusals == {}


def test_text_after_a_trailing_separator_refuses_its_row(write):
    got = read(write(["a,b", *["1.5,2,"] * 99, "1,5,2"]), ["a", "b"])
    assert list(got.refusals) == [101]


def test_the_seeds_encoding_serves_a_later_file(write):
    schema = read(write("é\n1.5\n2.5".encode("cp1252")), encoding="cp1252").schema
    with open_table(write("é\n7.5".encode("cp1252")), remembered=schema.file) as table:
        assert next(table.batches(schema)).numbers.tolist() == [[7.5]]


@pytest.mark.parametrize(
    ("top", "units"),
    [
        (["a,b,c", "[psig],[gpm],-"], {"a": "psig", "b": "gpm"}),
        (["x,y,z", "Celsius,Litres,bar"], {"x": "Celsius", "y": "Litres", "z": "bar"}),
        (["Channel,V,A", "Gain,1,2", "a,b,c"], {}),
    ],
)
def test_a_row_of_units_is_told_from_other_details(write, top, units):
    assert read(write([*top, *["1.5,2.5,3.5"] * 5])).schema.units == units


def test_a_later_file_with_other_names_or_marks_is_read_as_each_requires(write):
    def later(seed, lines, **options):
        schema = read(write(seed), **options).schema
        with open_table(write(lines), remembered=schema.file, expect=schema.sensors) as table:
            return next(table.batches(schema)).numbers[0].tolist()

    assert later(["x,y", "1.5,2.5"], ["x,y", "7.5,8.5"], names=("a", "b")) == [7.5, 8.5]
    assert later(["a;b", "1,5;2,5"], ["a;b", "1.5;1.234", "2.5;1.235"]) == [1.5, 1.234]
