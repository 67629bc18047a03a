import datetime
import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import pyxlsbwriter
import xlsxwriter
import xlwt
from scipy import io, sparse

import fewer
from fewer import InputError
from fewer.io import blocks
from fewer.io.arrays import streamed

X = np.random.default_rng(0).integers(256, size=(300, 12), dtype=np.uint8)
y = np.arange(300) % 3


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2000)


def test_a_workbook_keeps_every_digit_and_skips_its_cover_sheet():
    with xlsxwriter.Workbook("book.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Read me")
        sheet, day = book.add_worksheet("Data"), book.add_format({"num_format": "yyyy-mm-dd"})
        sheet.write(0, 1, "A title")
        sheet.write_row(2, 1, ["code", "tiny", "typed", "day", "hour"])
        for row, cells in enumerate([["007", 1.23456789012e-7, "1,5"], ["012", 1 / 3, 2], ["100", 2, 4]], 3):
            sheet.write_row(row, 1, cells)
            sheet.write_datetime(row, 4, datetime.date(2024, 1, row), day)
            sheet.write_datetime(row, 5, datetime.datetime(2024, 1, 1, row - 3), day)
    table = fewer.read("book.xlsx")
    assert table.X.tolist() == [[1.23456789012e-7, 1.5], [1 / 3, 2], [2, 4]]
    assert (table.row_names, table.place(0)) == (["007", "012", "100"], "line 4")
    assert (table.text("day")[0], table.text("hour")[0]) == ("2024-01-03", "2024-01-01 00:00:00")
    assert fewer.read("book.xlsx", sheet="data").columns == ["tiny", "typed"]
    with pytest.raises(InputError, match="no sheet 'Dat'. There are: About, Data"):
        fewer.read("book.xlsx", sheet="Dat")


@pytest.mark.parametrize("kind", ["xls", "xlsb", "ods"])
def test_other_workbooks_read_as_xlsx_does(kind):
    rows = [["Towns"], ["code", "name", "area", "people"], ["007", "Zürich", 1 / 3, 1200]]
    rows += [["012", "Brig", 1.25e-12, None], ["100", "Chur", -2.5, "1 300"], ["", "Total", -2.1667, 2500]]
    sheets = {"About": [["Read me"]], "Data": [cells + [None] * (4 - len(cells)) for cells in rows]}
    if kind == "xls":
        book = xlwt.Workbook()
        for name, grid in sheets.items():
            sheet = book.add_sheet(name)
            for row, cells in enumerate(grid):
                for column, cell in enumerate(cells):
                    sheet.write(row, column, cell)
        book.save("book.xls")
    elif kind == "xlsb":
        with pyxlsbwriter.XlsbWriter("book.xlsb") as book:
            for name, grid in sheets.items():
                book.add_sheet(name)
                book.write_sheet(grid)
    else:
        with pd.ExcelWriter("book.ods") as book:
            for name, grid in sheets.items():
                pd.DataFrame(grid).to_excel(book, sheet_name=name, header=False, index=False)
    table = fewer.read(f"book.{kind}")
    np.testing.assert_array_equal(table.X, [[1 / 3, 1200], [1.25e-12, np.nan], [-2.5, 1300]])
    assert (table.columns, table.row_names) == (["area", "people"], ["007", "012", "100"])
    assert (table.text("name")[0], table.place(0)) == ("Zürich", "line 3")


def test_array_files_keep_their_type_and_find_their_labels():
    np.savez("both.npz", X=X, y=y)
    np.save("images.npy", X.reshape(300, 3, 4))
    io.savemat(
        "mnist.mat", {"data": X.T, "label": y[None].astype(float), "mldata_descr_ordering": ["a", "b"]}
    )
    Path("train-images-idx3-ubyte.gz").write_bytes(
        gzip.compress(b"\0\0\x08\x03" + np.array([300, 3, 4], ">u4").tobytes() + X.tobytes())
    )
    Path("train-labels-idx1-ubyte.gz").write_bytes(
        gzip.compress(b"\0\0\x08\x01" + np.array([300], ">u4").tobytes() + y.astype("u1").tobytes())
    )
    for name in "both.npz", "images.npy", "mnist.mat", "train-images-idx3-ubyte.gz":
        table = fewer.read(name)
        np.testing.assert_array_equal(table.X, X, strict=True)
        assert table.y is None if name == "images.npy" else table.y.tolist() == y.tolist()


def test_a_sparse_file_stays_sparse():
    sparse.save_npz("sparse.npz", sparse.coo_array(X * (X > 200)))
    table = fewer.read("sparse.npz", ignore=[0])
    np.testing.assert_array_equal(table.X.toarray(), (X * (X > 200))[:, 1:])


@pytest.mark.parametrize("name", ["cut.npy", "cut.npz", "cut.mat", "cut.parquet", "cut.xlsx", "cut.csv.gz"])
def test_a_file_cut_short_is_called_damaged(name):
    frame = pd.DataFrame(X).add_prefix("c")
    np.save("cut.npy", X)
    np.savez("cut.npz", X=X)
    io.savemat("cut.mat", {"data": X})
    frame.to_parquet("cut.parquet")
    frame.to_excel("cut.xlsx")
    frame.to_csv("cut.csv.gz")
    Path(name).write_bytes(Path(name).read_bytes()[:1500])
    with pytest.raises(InputError, match="damaged"):
        fewer.read(name)


def test_pickled_arrays_are_refused():
    np.save("objects.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="plain arrays"):
        fewer.read("objects.npy")


@pytest.mark.parametrize("order", "CF")
def test_a_long_npy_file_comes_in_blocks_that_pickle(small_blocks, order):
    np.save("long.npy", np.asarray(X, ">f4", order))
    for source in fewer.read("long.npy", memory=0).X, streamed(np.load("long.npy", mmap_mode="r")):
        found = pickle.loads(pickle.dumps(source))
        assert len(found) > 5 and found.dtype == np.float32
        np.testing.assert_array_equal(blocks.gathered(found), X)
    for part in np.s_[10:], np.s_[::-1]:
        np.testing.assert_array_equal(
            blocks.gathered(streamed(np.load("long.npy", mmap_mode="r")[part])), X[part]
        )


@pytest.mark.parametrize("group_rows", [7, 300])
def test_a_parquet_folder_streams_in_order(small_blocks, group_rows):
    frame = (
        pd.DataFrame(X.astype(np.float32) / 4).add_prefix("c").assign(id=np.arange(300), kind=y.astype(str))
    )
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    frame[:200].to_parquet("parts/part-2.parquet", row_group_size=group_rows, index=False)
    frame[200:].to_parquet("parts/part-10.parquet", row_group_size=group_rows, index=False)
    whole, streamed = (fewer.read("parts", label="kind", memory=memory) for memory in (None, 1000))
    np.testing.assert_array_equal(whole.X, X.astype(np.float32) / 4, strict=True)
    np.testing.assert_array_equal(blocks.gathered(streamed.X), whole.X, strict=True)
    assert streamed.ignored == {"id": "IDs"} and streamed.y.tolist() == y.tolist()


def test_a_streamed_parquet_file_carries_columns_of_every_type(small_blocks, run):
    others = {
        "kind": pd.Categorical(y.astype(str)),
        "day": pd.date_range("2024-01-01", periods=300, tz="UTC"),
        "tags": [["a"] * count for count in y],
        "flag": y > 0,
    }
    pd.DataFrame(X / 4).add_prefix("c").assign(**others).to_parquet("t.parquet", row_group_size=70)
    run("cluster", "t.parquet", "-k", 2, "--memory", "1kB", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet").drop("cluster", "distance").equals(pl.read_parquet("t.parquet"))
    cells = fewer.read("t.parquet", memory=1000).cells(["flag", "c0"])
    assert cells.head(100).filter("flag").collect()["c0"].to_list() == (X[:100, 0] / 4)[y[:100] > 0].tolist()


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.list_(pa.float16(), 12), pa.large_list(pa.float64())]
)
def test_a_column_of_vectors_is_the_data(small_blocks, kind):
    vectors = pa.array([None, *X[1:].astype(kind.value_type.to_pandas_dtype())], kind)
    pq.write_table(
        pa.table({"doc": [f"d{at}" for at in range(300)], "score": y / 2, "v": vectors}), "v.parquet"
    )
    table = fewer.read("v.parquet")
    assert np.isnan(table.X[0]).all() and table.X.dtype == kind.value_type.to_pandas_dtype()
    np.testing.assert_array_equal(table.X[1:], X[1:])
    assert table.row_names[:2] == ["d0", "d1"] and list(table.ignored) == ["doc", "score"]


def test_vectors_of_two_lengths_are_refused_by_row():
    pq.write_table(pa.table({"v": [[1.0, 2.0], [3.0], [4.0, 5.0, 6.0]]}), "v.parquet")
    with pytest.raises(InputError, match="row 1 .* has 1 values where the first has 2"):
        fewer.read("v.parquet")
