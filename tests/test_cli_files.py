"""The command line on files as people have them."""

import bz2
import csv
import datetime
import decimal
import gzip
import io
import json
import lzma
import sys
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from python_calamine import CalamineWorkbook

from lloydkit.interfaces.cli.files import blocks, limits

CLEAN = b"x,y\n1.5,2\n2.5,2\n10.5,8\n11.5,8\n"
CENTERS = [[2, 2], [11, 8]]


def fitted(cli, name="data.csv", options=""):
    return json.loads(cli(f"fit {name} -k 2 --json {options}").out)


def zipped(data, names=("table.csv",)):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return packed.getvalue()


def workbook(name, **sheets):
    with xlsxwriter.Workbook(name, {"strings_to_formulas": False}) as book:
        for title, rows in sheets.items():
            page = book.add_worksheet(title)
            for at, row in enumerate(rows):
                page.write_row(at, 0, row)


@pytest.mark.parametrize(
    "data",
    [
        b"# a comment\n1.5 2\n2.5 2\n10.5 8\n11.5 8\n",
        b'# GROMACS\n@    title "RMSD"\n@TYPE xy\n'
        b"   1.5   2\n   2.5   2\n  10.5   8\n  11.5   8\n&\n",
        b"1.5\t2\n2.5\t\t2\n10.5\t8\n11.5\t8\n",
        b'"a" "b"\n"11" 1.5 2\n"12" 2.5 2\n"17" 10.5 8\n"19" 11.5 8\n',
        b"x,y\n(cm),kg\n1.5,2\n2.5,2\n10.5,8\n11.5,8\n",
        b"sep=;\nx;y\n1,5;2\n2,5;2\n10,5;8\n11,5;8\n",
        b'"x"|"y"\r"1.5"|"2"\r"2.5"|"2"\r"10.5"|"8"\r"11.5"|"8"\r',
        b"x,y\n1.5,2\n# a remark\n\n2.5,2\n10.5,8\n11.5,8\n\n\n",
        b"x,y,\n1.5,2,\n2.5,2,\n10.5,8,\n11.5,8,\n",
        b"% by hand\n@RELATION r\n@ATTRIBUTE x REAL\n@ATTRIBUTE y NUMERIC\n@ATTRIBUTE c {1,9}\n"
        b"@DATA\n1.5,2,1\n2.5,2,9\n10.5,8,?\n11.5,8,9\n",
        gzip.compress(CLEAN, mtime=0),
        bz2.compress(CLEAN),
        lzma.compress(CLEAN),
        pa.compress(CLEAN, "zstd", asbytes=True),
        zipped(CLEAN),
    ],
    ids=lambda _: "",
)
def test_a_file_saved_another_way_gives_the_result_of_the_clean_one(cli, monkeypatch, data):
    Path("data.csv").write_bytes(data)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    for name in "data.csv", "-":
        result = fitted(cli, name)
        assert (sorted(result["centers"]), result["rows"]) == (CENTERS, 4)


def test_two_short_rows(cli):
    Path("data.csv").write_text("1 2\n2 1\n")
    assert sorted(fitted(cli)["centers"]) == [[1, 2], [2, 1]]


@pytest.mark.parametrize("cell", [",", ",NA", ",NaN", ",n/a", ",?", ", na ", ""])
def test_missing_cells_are_ignored_and_counted_unless_refused(cli, cell):
    Path("data.csv").write_bytes(CLEAN + f"2{cell}\n".encode())
    out, err = cli("fit data.csv -k 2 --json")
    assert sorted(json.loads(out)["centers"]) == CENTERS
    assert "1 missing cells are ignored" in err
    assert "row 5, column 'y'" in cli("fit data.csv -k 2 --missing error", fails=True)


@pytest.mark.parametrize(
    ("name", "step"), [("CustomerID", 1), ("n", 1), ("user_id", 37), ("ID", -3)]
)
def test_a_column_that_only_numbers_the_rows_is_left_out(cli, name, step):
    rows = (f"{1000 + step * i},{20 + 40 * (i % 2)},{3 + i % 2 * 50}\n" for i in range(200))
    Path("data.csv").write_text(f"{name},Age,Income\n" + "".join(rows))
    out, err = cli("fit data.csv -k 2 --json")
    assert sorted(json.loads(out)["centers"]) == [[20, 3], [60, 53]]
    assert f"{name} only identifies the rows" in err
    assert fitted(cli, options=f"--columns {name},Age")["columns"] == [name, "Age"]


def test_a_column_that_holds_nearly_all_the_variance_is_named(cli):
    Path("data.csv").write_text("age,income\n20,10000\n60,11000\n21,50000\n61,52000\n")
    assert "income holds 99% of the variance" in cli("fit data.csv -k 2").err
    assert "of the variance" not in cli("fit data.csv -k 2 --scale standard").err


def test_fit_prints_its_summary_and_numbers_the_clusters_as_asked(cli):
    Path("data.csv").write_text("height\n90\n91\n1\n50\n51\n52\n")
    out, err = cli("fit data.csv -k 3 --order center")
    assert [line[-1] for line in out.split()[1:]] == list("220111")
    assert "90.5" in err
    out = cli("fit data.csv -k 3 --order size --save m.npz").out
    assert [line[-1] for line in out.split()[1:]] == list("112000")
    assert cli("predict m.npz data.csv").out == out


@pytest.mark.parametrize("metric", ["gower", "prototypes"])
def test_mixed_columns(cli, metric):
    rows = ["1,red,TRUE", "2,red,true", "3,,True", "11,blue,FALSE", "12,blue,NA", "13,blue,false"]
    Path("data.csv").write_text("\n".join(["n,colour,sold", *rows]))
    result = fitted(cli, options=f"--metric {metric} --order center --save m.npz --plot p.png")
    assert result["centers"] == [[2, "red", True], [12, "blue", False]]
    Path("new.csv").write_text("sold;colour;n\nfalse;green;12\ntrue;red;\n")
    assert [line[-1] for line in cli("predict m.npz new.csv").out.split()[1:]] == ["1", "0"]


def test_text_alone(cli):
    Path("data.csv").write_text("a,b\nx,p\nx,p\nx,p\ny,q\ny,q\ny,q\n")
    assert "--metric gower" in cli("fit data.csv -k 2", fails=True)
    assert sorted(fitted(cli, options="--metric hamming")["centers"]) == [["x", "p"], ["y", "q"]]


def test_workbooks_in_and_out(cli):
    rows = [["=1+1", 1.5, 2], ["<r>b</r>", 2.5, 2], ["007", 10.5, 8], ["@x", 11.5, 8]]
    table = [["A title"], [], ["name", "x", "y"], *rows]
    workbook("in.xlsx", Empty=[], Data=table, Other=[["z"], [1], [5]])
    assert sorted(fitted(cli, "in.xlsx", "--ignore name")["centers"]) == CENTERS
    for sheet in "Other", "3":
        assert sorted(fitted(cli, "in.xlsx", f"--sheet {sheet}")["centers"]) == [[1], [5]]
    assert "it has Empty, Data, Other" in cli("fit in.xlsx -k 2 --sheet Gone", fails=True)
    cli("fit in.xlsx -k 2 --order center --ignore name -o out.xlsx")
    book = CalamineWorkbook.from_path("out.xlsx")
    written = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert written[1:] == [[*row, at // 2] for at, row in enumerate(rows)]
    assert b"<f>" not in zipfile.ZipFile("out.xlsx").read("xl/worksheets/sheet1.xml")


def test_only_text_that_never_was_in_a_text_file_is_guarded(cli):
    names = ["=1+1", "@SUM(A1)", "-2+3", "-5"]
    guarded = ["'=1+1", "'@SUM(A1)", "'-2+3", "-5"]
    rows = [["=name", "x"], *zip(names, [-1, -2, 8, 9], strict=True)]
    pq.write_table(pa.table({"=name": names, "x": [-1, -2, 8, 9]}), "in.parquet")
    workbook("in.xlsx", Data=rows)
    Path("in.csv").write_text("".join(f"{name},{x}\n" for name, x in rows))
    for file, expected in {
        "in.parquet": ["'=name", *guarded],
        "in.xlsx": ["'=name", *guarded],
        "in.csv": ["=name", *names],
    }.items():
        written = list(csv.reader(cli(f"fit {file} -k 2 --columns x").out.splitlines()))
        assert [row[:2] for row in written] == [
            [name, str(row[1])] for name, row in zip(expected, rows, strict=True)
        ]


def test_a_column_of_vectors_is_clustered_and_its_id_is_not(cli):
    vectors = [[1.5, 2], [2.5, 2], [10.5, 8], [11.5, 8]]
    pq.write_table(pa.table({"id": [7, 900, 8, 901], "v": vectors}), "in.parquet")
    assert sorted(fitted(cli, "in.parquet", "--order center --save m.npz")["centers"]) == CENTERS
    assert cli("predict m.npz in.parquet").out.splitlines()[-1] == '901,"[11.5, 8.0]",1'


def test_parquet_columns_come_out_as_they_went_in(cli):
    moment = datetime.datetime(2020, 1, 1, 12, tzinfo=datetime.UTC)
    table = pa.table(
        {
            "t": pa.array([1, 9], pa.int8()),
            "T": pa.array([datetime.timedelta(seconds=5), None], pa.duration("ms")),
            "zoned": pa.array([moment] * 2, pa.timestamp("ns", "Asia/Tokyo")),
            "wide": pa.array([decimal.Decimal("1" * 50 + ".25")] * 2, pa.decimal256(60, 2)),
            "tags": [["a", "b"], []],
            "place": [{"x": 1, "name": "é"}, None],
        }
    )
    pq.write_table(table, "in.parquet")
    cli("fit in.parquet -k 2 --columns t -o out.parquet")
    assert pq.read_table("out.parquet").drop_columns("cluster").equals(pq.read_table("in.parquet"))
    row = list(csv.reader(cli("fit in.parquet -k 2 --columns t").out.splitlines()))[1]
    assert row[3] == "1" * 50 + ".25"
    assert list(map(json.loads, row[4:6])) == [["a", "b"], {"x": 1, "name": "é"}]


def test_a_cell_of_200_kilobytes(cli):
    essay = '"' + "word, word\n" * 20_000 + '"'
    Path("data.csv").write_text(f"x,essay\n1,{essay}\n9,short\n")
    assert (
        cli("fit data.csv -k 2 --order center").out == f"x,essay,cluster\n1,{essay},0\n9,short,1\n"
    )


@given(
    names=st.lists(st.text('ab ,;"\n\t#é', max_size=6), min_size=6, max_size=30),
    mark=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
@example(names=["", "", "\t", "\t\n\t;", "\t\n\t;", "\t\n\t"], mark=",", quoting=csv.QUOTE_MINIMAL)
def test_every_cell_comes_through_wherever_the_blocks_end(cli, monkeypatch, names, mark, quoting):
    monkeypatch.setattr(blocks, "BLOCK", 16)
    monkeypatch.setattr(blocks, "_LEAST_ROWS", 1)
    monkeypatch.setattr(blocks, "_WIDE", 2)
    rows = [["x", "name", "y"], *([f"{at / 4}", name, "1"] for at, name in enumerate(names))]
    with Path("data.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=mark, quoting=quoting).writerows(rows)
    out, _ = cli("fit data.csv -k 1 --save m.npz")
    assert [row[:-1] for row in csv.reader(io.StringIO(out), delimiter=mark)] == rows
    assert_allclose(np.load("m.npz")["centers"], [[(len(names) - 1) / 8, 1]])


@pytest.mark.parametrize(
    ("limit", "value", "data", "message"),
    [
        ("COLUMNS", 2, b"1,2,3\n4,5,6\n", "3 columns, and the limit is 2"),
        ("LINE", 50, b"x,y\n1," + b"a" * 60, "over 50 characters"),
        ("FREELY_UNPACKED", 1000, bz2.compress(b"1,2\n" * 100_000), "unpack it first"),
        ("CELLS", 1 << 20, b"1,2\n" * 600_000, "cells, and the limit here is 1,048,576"),
        ("COLUMNS", 9, zipped(CLEAN, ["a.csv", "b.csv"]), "holds 2 files"),
        ("COLUMNS", 9, gzip.compress(CLEAN, mtime=0)[:-12], "cannot read data.csv"),
        ("COLUMNS", 9, b"PAR1 and no more", "cannot read data.csv"),
    ],
    ids=lambda _: "",
)
def test_a_file_that_is_damaged_or_past_a_limit_is_refused(
    cli, monkeypatch, limit, value, data, message
):
    monkeypatch.setattr(limits, limit, value)
    Path("data.csv").write_bytes(data)
    assert message in cli("fit data.csv -k 1", fails=True)


def test_a_stray_cell_in_a_workbooks_far_corner_is_refused(cli):
    with xlsxwriter.Workbook("in.xlsx") as book:
        page = book.add_worksheet()
        page.write_column(0, 0, [1, 2, 3])
        page.write("XFD1048576", 1)
    assert "cells, and the limit here is" in cli("fit in.xlsx -k 1", fails=True)


def test_a_workbooks_error_cells_are_reported(cli):
    with xlsxwriter.Workbook("in.xlsx") as book:
        page = book.add_worksheet()
        page.write_column(0, 0, ["x", 1, 2, 3])
        page.write_formula(4, 0, "=1/0", None, "#DIV/0!")
    assert "1 cells of the workbook hold errors" in cli("fit in.xlsx -k 1").err


@pytest.mark.parametrize("options", ["--columns 3,2", "--ignore 1"])
def test_predict_finds_the_columns_of_a_file_with_no_header(cli, options):
    Path("data.csv").write_text("5,0,100\n7,1,101\n5,100,0\n7,101,1\n")
    out = cli(f"fit data.csv -k 2 {options} --save m.npz").out
    assert cli("predict m.npz data.csv").out == out


def test_a_first_row_with_a_name_and_no_values_stays(cli):
    Path("data.csv").write_text("ann,,\nb,2,1\nc,10,12\nd,11,11\n")
    assert cli("fit data.csv -k 2").out.splitlines()[0] == "ann,,,"


def test_arff_cells_come_through_as_typed(cli):
    head = "@relation r\n@attribute 'the id' integer\n@attribute c {a,'b, é'}\n@attribute x real\n"
    Path("in.arff").write_text(head + "@data\n9007199254740993,a,1\n2, 'b, é', 9\n", "utf-8")
    out = cli("fit in.arff -k 2 --columns x").out
    assert out == 'the id,c,x,cluster\n9007199254740993,a,1,0\n2,"b, é",9,1\n'


def test_a_workbooks_numbers_stay_numbers_beside_one_that_was_typed_as_text(cli):
    workbook("in.xlsx", Data=[["y"], [2], ["12"], [0.3]])
    cli("fit in.xlsx -k 2 -o out.parquet")
    assert pq.read_table("out.parquet")["y"].to_pylist() == [2, 12, 0.3]


def test_a_fixed_category_that_looks_like_a_number(cli):
    Path("data.csv").write_text("x,c\n1,01\n2,01\n8,A\n9,A\n7,B\n6,B\n5,B\n")
    Path("sites.csv").write_text("x,c\n5,01\n")
    assert fitted(cli, options="--metric gower --fixed sites.csv")["centers"][0] == [5, "01"]
