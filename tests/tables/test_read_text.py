import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewer
from fewer import InputError

HEADER = ["town", "area", "people", "growth"]
NAMES = ["Alba", "Brig, Upper", "Chur", "Davos", "Emmen", "Flims"]
VALUES = np.array(
    [
        [1.5, 1200, -0.25],
        [2.25, 950, 3.5],
        [28.09, 37082, 0.75],
        [284, 10832, -1.5],
        [20.3, 31039, 2],
        [50.5, 2915, 0.1],
    ]
)
SPELLINGS = {
    "plain": lambda value: f"{value:g}",
    "exponent": lambda value: f"{value:e}",
    "thousands": lambda value: f"{value:,g}",
    "decimal comma": lambda value: f"{value:g}".replace(".", ","),
    "german": lambda value: f"{value:,g}".translate(str.maketrans(",.", ".,")),
    "french": lambda value: f"{value:,g}".translate(str.maketrans(",.", "\u202f,")),
    "swiss": lambda value: f"{value:,g}".replace(",", "'"),
    "dollars": lambda value: f"{'-' * int(value < 0)}${abs(value):,.2f}",
    "euros": lambda value: f"{value:.2f} €".replace(".", ","),
    "accounting": lambda value: f"({-value:.2f})" if value < 0 else f" {value:.2f} ",
    "minus sign": lambda value: f"{value:g}".replace("-", "−"),
    "trailing minus": lambda value: f"{abs(value):g}" + "-" * int(value < 0),
    "per cent": lambda value: f"{value:g}%",
    "unit": lambda value: f"{value:g} kg",
}
ABOVE = [
    [],
    [["Towns"], []],
    [["Towns, by area", "", "", ""], ["Year", "2024"], ["", "", "", ""]],
    [["", "Size", "", ""]],
]
UNITS = [[], [["", "km2", "persons", "%"]], [["", "-", "-", "-"]]]
BELOW = [[], [[], []], [["", "", "", ""]], [["Source: the census"]], [[], ["Exported", "2024"]], [["6 rows"]]]


def written(rows, separator=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(rows)
    return text.getvalue()


def body(spell=SPELLINGS["plain"]):
    return [[name, *map(spell, row)] for name, row in zip(NAMES, VALUES, strict=True)]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("separator", ",;\t|")
def test_every_spelling_gives_the_same_numbers(read_text, spelling, separator):
    table = read_text(written([HEADER, *body(SPELLINGS[spelling])], separator))
    np.testing.assert_array_equal(table.X, VALUES)
    assert (table.columns, table.row_names) == (HEADER[1:], NAMES)


def test_any_mix_of_layouts_gives_the_same_table(read_text):
    parts = [
        list(SPELLINGS.values()),
        ABOVE,
        UNITS,
        [None, "Total", "", "Kanton"],
        BELOW,
        ",;\t",
        ["\n", "\r\n", "\r"],
    ]

    @given(st.tuples(*map(st.sampled_from, parts)))
    def check(choices):
        spell, above, units, total, below, separator, end = choices
        totals = [] if total is None else [[total, *map(spell, VALUES.sum(axis=0))]]
        table = read_text(written([*above, HEADER, *units, *body(spell), *totals, *below], separator, end))
        np.testing.assert_array_equal(table.X, VALUES)
        assert (table.columns, table.row_names) == (HEADER[1:], NAMES)

    check()


def test_skipped_rows_are_named_with_their_lines(read_text):
    rows = [["Towns"], HEADER, *UNITS[1], *body()[:3], HEADER, *body()[3:], ["Mean", "1", "2", "3"]]
    table = read_text(written(rows))
    np.testing.assert_array_equal(table.X, VALUES)
    assert [note.rstrip(".").split("ine ")[1].split()[0] for note in table.notes] == ["1", "3", "11", "7"]


def test_a_last_row_with_few_values_is_data_unless_it_is_set_off(read_text):
    assert read_text(written([HEADER, *body(), ["Gais", "21", "", ""], ["Horw", "", "", ""]])).n_rows == 8
    assert read_text(written([HEADER, *body(), ["Total", "", "", ""]])).n_rows == 6  # formulas never computed


def test_subtotals_go_and_a_firm_called_total_stays(read_text):
    rows = "firm,a,b\nShell,1.5,9\nTotal,7,2\nBP,3,4\nEni,5,1\n"
    assert read_text(rows).n_rows == 4
    groups = (
        "item,a,b\nx,1,2\ny,3,4.5\nNorth total,4,6.5\nz,5,1\nw,2,2\nSouth total,7,3\nGrand Total,11,9.5\n"
    )
    assert read_text(groups).row_names == ["x", "y", "z", "w"]
    assert read_text("name,a,b\nAnn,1.5,2\nBob,3,1\nEve,2,2\nMax,2,7\n").n_rows == 4


@pytest.mark.parametrize(
    ("text", "columns", "first_row"),
    [
        ("5,0,3\n0,7,1\n4,1,1\n", ["0", "1", "2"], [5, 0, 3]),
        ("1,2,3\n4,6,5\n9,8,7\n", ["0", "1", "2"], [1, 2, 3]),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", ["0", "1"], [5.1, 3.5]),
        ("7,,,\n1,2,5,3\n4,6,5,1\n9,8,7,2\n", ["0", "1", "2", "3"], [7, np.nan, np.nan, np.nan]),
        ("0,1,2\n0.5,0.1,0.3\n0.9,0.2,0.4\n", ["0", "1", "2"], [0.5, 0.1, 0.3]),
        ("land,2019,2020\nA,5,3\nB,2,9\nC,1,1\n", ["2019", "2020"], [5, 3]),
        ("gene,0 h,6 h\nA,5,3\nB,2,9\nC,1,1\n", ["0 h", "6 h"], [5, 3]),
        ("x,2\n5,3\n2,9\n1,1\n", ["x", "2"], [5, 3]),
        ("# a b\n  1.5   2\n 30.0\t4\n", ["a", "b"], [1.5, 2]),
        ('"a" "b"\n"New York" 1.5 2\n"Ohio" 3 4\n', ["a", "b"], [1.5, 2]),
        ("         a b\nNew York 1.5 2\nOhio     3 4\nUtah     1 1\nIowa     5 1\n", ["a", "b"], [1.5, 2]),
        ("a,b,\n1.5,2,\n3,4,\n", ["a", "b"], [1.5, 2]),
        ("a,b\n1.5,2,\n3,4,\n", ["a", "b"], [1.5, 2]),
        ("\ufeffa,a,A \n1.5,2,3\n3,4,1\n", ["a", "a (2)", "A"], [1.5, 2, 3]),
        ("sep=;\na;b\n1,5;2\n3;4\n", ["a", "b"], [1.5, 2]),
        ("height\n1.5\n2.5\n", ["height"], [1.5]),
        ("a,b,tags\n1.5,2,x;y;z\n3,4,u;v;w\n", ["a", "b"], [1.5, 2]),
    ],
)
def test_headers_are_found_and_no_row_is_lost(read_text, text, columns, first_row):
    table = read_text(text)
    assert table.columns == columns
    np.testing.assert_array_equal(table.X[0], first_row)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,oops\n5,6\n7,9\n", "column 'b' on line 3, 'oops' is not a number"),
        ("n,a,b\nx,1,2\ny,tbd,tbd\nz,5,6\nw,7,9\n", "line 3, 'tbd' is not a number.*--na"),
        ("a;b\n1.234;5\n987;6\n", "'1.234' could be 1.234 or 1234.*--decimal"),
        ("a\tb\n1,234\t5\n2,500\t6\n", "--decimal"),
        ("a,b\n$1,2\n€3,4\n", "line 3, '€3' stands among values in \\$"),
        ("a,b\n10%,2\n0.2,4\n", "one unit"),
        ("a,b\n1,2\n1,234,5\n6,7\n", "Line 3 has 3 values where the table has 2"),
        ("a,b\n1,5,2\n2,5,3\n", "Line 2 has 3 values"),
        ('a,b,c\n1,2,x\n3,4,"y\n5,6,z\n', "Line 3 opens a quote"),
        ("a,b\n1,é\n".encode("cp1252"), "--encoding"),
        ("a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
        ("a,b\n", "no rows"),
        ("\n\n", "empty"),
        ("a,b\nx,y\nz,w\n", "No column of numbers"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_options_settle_what_is_ambiguous(read_text):
    assert read_text("a;b\n1.234;5\n987;6\n", decimal=",").X[0, 0] == 1234
    assert read_text("a;b\n1.234;5\n987;6\n", decimal=".").X[0, 0] == 1.234
    assert np.isnan(read_text("a,b\n1,oops\n3,-999\n5,6\n", na=["oops", "-999"]).X[:2, 1]).all()
    assert read_text("é\tb\n1\t2\n".encode("utf-16"), encoding="utf-16").columns == ["é", "b"]
    assert read_text("1,2\n3,4\n5,7\n", header=True).columns == ["1", "2"]
    assert read_text(gzip.compress(b"a,b\n1,2\n")).X.tolist() == [[1, 2]]


def test_columns_that_are_not_quantities_are_listed_with_reasons(read_text):
    header = "n,CustomerID,account,zip,when,name,void,rooms,Number of pets,ticket"
    rows = [
        f"{i + 1},{i * 37 % 101},0{i * i + 100},{94000 + i % 3},2024-01-{i + 1:02},p{i},,"
        f"{i % 4},{i * 7 % 31},{'A/' * (i % 3 == 0)}{i * i}"
        for i in range(24)
    ]
    table = read_text("\n".join([header, *rows]))
    assert table.columns == ["rooms", "Number of pets"]
    assert [reason.split(" (")[0] for reason in table.ignored.values()] == [
        *["a row counter", "IDs", "codes with leading zeros", "codes, not quantities", "dates or times"],
        *["text", "empty", "text mixed with numbers"],
    ]
    assert read_text("\n".join([header, *rows]), columns="ZIP,n").columns == ["zip", "n"]


def test_dates_saved_as_serial_numbers_are_known_by_their_name(read_text):
    table = read_text("day,sales per day,week\n45292,45100,1\n45299,38250,2\n45306,51900,3\n")
    assert (table.columns, table.ignored) == (["sales per day", "week"], {"day": "dates or times"})


def test_columns_are_chosen_by_name_position_or_range(read_text):
    text = written([HEADER, *body()])
    assert read_text(text, columns=["GROWTH", 1]).columns == ["growth", "area"]
    assert read_text(text, ignore="area:people").columns == ["growth"]
    assert read_text(text, label=0).y.tolist() == NAMES
    with pytest.raises(InputError, match="no column 'peeple'. Did you mean 'people'"):
        read_text(text, ignore="peeple")


def test_an_all_blank_row_keeps_its_place_where_rows_have_no_names(read_text):
    table = read_text("a,b\n1.5,2\n,\n\n3,4\n,\n")
    assert np.isnan(table.X).all(axis=1).tolist() == [False, True, False]


def test_transposing_takes_names_from_the_first_column(read_text):
    text = "gene,note,s1,s2,s3\ngroup,,x,y,x\nID,a,1,2,3\nTP53,b,4,5,9\nMYC,c,0,0,7\n"
    table = read_text(text, transpose=True, label="group", ignore="s2")
    assert (table.row_names, table.columns, table.y.tolist()) == (
        ["s1", "s3"],
        ["ID", "TP53", "MYC"],
        ["x", "x"],
    )
    assert table.X.tolist() == [[1, 4, 0], [3, 9, 7]]


@pytest.mark.parametrize("memory", [None, 2_000_000])
@pytest.mark.parametrize(
    "twist", ["none", "total", "late blank", "decimal comma", "line break", "stray quote"]
)
def test_a_large_file_reads_as_a_small_one_does(read_text, twist, memory):
    X = np.random.default_rng(0).normal(size=(30_000, 3)).round(6) * [1, 10, 100]
    rows = [[f"{at:07}", *map(repr, row), "x"] for at, row in enumerate(X.tolist())]
    if twist == "total":
        rows.append(["Total", *map(repr, X.sum(axis=0).tolist()), ""])
    if twist == "late blank":
        rows[-5][2], X[-5, 1] = "n/a", np.nan
    if twist == "line break":
        rows[20_000][4] = "two\nlines"
    text = written(
        [["Title"], ["id", "a", "b", "c", "note"], *rows], ";" if twist == "decimal comma" else ","
    )
    text = text.replace(".", ",") if twist == "decimal comma" else text
    if twist == "stray quote":
        text = text.replace("x\n0020000", '5" disk\n0020000').replace("x\n0020009", '3" disk\n0020009')
    table = read_text(text, memory=memory)
    found = table.X if memory is None else np.vstack([table.X.read(i) for i in range(len(table.X))])
    np.testing.assert_array_equal(found, X)
    assert table.row_names == [f"{at:07}" for at in range(len(X))]
    assert table.place(len(X) - 1) == f"line {len(X) + 2 + (twist == 'line break')}"
    assert table.text("a")[-1] == repr(X[-1, 0].item()).replace(".", "," if twist == "decimal comma" else ".")


def test_a_stray_word_deep_in_a_large_file_is_named(read_text):
    rows = [f"{at}.5,{at % 7}.25" for at in range(100_000)]
    rows[90_000] = "1.5,oops"
    for memory in None, 2_000_000:
        with pytest.raises(InputError, match="'b' on line 90002, 'oops'"):
            read_text("\n".join(["a,b", *rows]), memory=memory)


def test_a_large_table_of_pixels_stays_bytes_and_keeps_its_first_row():
    pixels = np.random.default_rng(0).integers(256, size=(3000, 101))
    np.savetxt("pixels.csv", pixels, fmt="%d", delimiter=",")
    table = fewer.read("pixels.csv", label=0)
    assert table.X.dtype == np.uint8 and table.one_measurement
    np.testing.assert_array_equal(np.column_stack([table.y, table.X]), pixels)
