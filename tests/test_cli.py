import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

CLEAN = 'name,x,y\nZoë,0.50,1000\n"Lee, ""Jo""",1.5,1000\n007b,10.5,2000\n,11.5,2e3\n'


@pytest.fixture(autouse=True)
def data(cli):
    Path("data.csv").write_text(CLEAN, "utf-8")


def test_rows_come_through_as_typed_with_a_cluster_column(cli):
    out, err = cli("fit data.csv -k 2 --init first --refine none")
    assert out.splitlines() == [
        f"{line},{label}"
        for line, label in zip(CLEAN.splitlines(), ["cluster", 0, 0, 1, 1], strict=True)
    ]
    assert "columns used: x, y; not used: name" in err


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("\ufeffx;y\r\n0,5;1000\r\n1,5;1000\r\n\r\n10,5;2000\r\n11,5;2000\r\n;\r\n", ""),
        ("0,5;1000,0\n1,5;1000,0\n10,5;2000,0\n11,5;2000,0\n", ""),
        ("My survey\n\nx\ty\n0.5\t1000\n1.5\t1000\n10.5\t2000\n11.5\t2000", ""),
        ("My survey,\nx,y\n 0.5 ,1000\n1.5,1000\r\n10.5,2000\n11.5,2000\n", ""),
        ("5.0e-01 1.0e+03\n1.5  1000\n10.5 2000\n11.5 2000\n", ""),
        ("# x y\n0.5 1000\n1.5 1000\n10.5 2000\n11.5 2000\n", "--columns x,y"),
        ("# a note of mine\n# x y\n0.5 1000\n1.5 1000\n10.5 2000\n11.5 2000\n", "--columns x,y"),
        ("# made by a, b\nx,y\n0.5,1000\n1.5,1000\n10.5,2000\n11.5,2000\n", "--columns x,y"),
        ("x\ty\na\t0.5\t1000\nb\t1.5\t1000\nc\t10.5\t2000\nd\t11.5\t2000\n", "--columns x,y"),
        ('"x" "y"\n"1" 0.5 1000\n"2" 1.5 1000\n"3" 10.5 2000\n"4" 11.5 2000\n', ""),
        (",x,y\n0,0.5,1000\n1,1.5,1000\n2,10.5,2000\n3,11.5,2000\n", ""),
        ('x,y\n0.5,"1,000"\n1.5,"1,000"\n10.5,"2,000"\n11.5,"2,000"\n', ""),
        ("x;y\n0,500;1.000\n1,500;1.000\n10,500;2.000\n11,500;2.000\n", "--decimal ,"),
        ("id,x,y\n1,0.5,1000\n2,1.5,1000\n3,10.5,2000\n4,11.5,2000\n", "--ignore id"),
        ("x,2020,z\n0.5,1000,7\n1.5,1000,9\n10.5,2000,7\n11.5,2000,9\n", "--header --columns 1,2"),
    ],
)
def test_files_as_people_save_them(cli, text, options):
    Path("data.csv").write_bytes(text.encode())
    summary = json.loads(cli(f"fit data.csv -k 2 --json {options}").out)
    assert sorted(summary["centers"]) == [[1, 1000], [11, 2000]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"x,y\n1,2\n3,oops\n5,6\n", "row 2, column 'y' holds 'oops'"),
        (b"x,y\n1,2\n3,inf\n5,6\n", "row 2, column 'y' holds 'inf'"),
        (b"1 2\n3\n5 6\n7 8\n", "row 2: fewer fields"),
        (b"x,y\n1,5,2,5\n2,5,1,5\n9,5,8,5\n", "2 names above rows of more fields"),
        (b"x;y\n1.200;2\n987;1\n2.100;12\n", "may separate thousands; set --decimal"),
        (b"@relation r\n@attribute x real\n@data\n1\n2,3\n", "row 2: it does not have the 1"),
        (b"x,y\n1,$2\n3,$4\n", "row 1, column 'y' holds '$2'"),
        (b"x,y\n1,2\n3,4,5\n6,7\n", "row 2: more fields"),
        (b"x;y\n1,234;2\n3,456;4\n", "set --decimal"),
        (b"sample,400,410,420\na,0.1,0.2,0.3\nb,0.4,0.5,0.6\n", "--header or --no-header"),
        (b",0,1\n0,0.5,0.2\n1,0.4,0.1\n", "--header or --no-header"),
        (b'"400","410"\n0.5,0.2\n0.4,0.1\n', "--header or --no-header"),
        (b",2019,2020\nA,1,2\nB,3,4\n", "--header or --no-header"),
        (b"sepal length width\n0.5 0.2\n0.4 0.1\n", "more names than columns"),
        (b"x,y\n1,5,2\n3,5,4\n", "row 1: more fields"),
        (b"1,oops\n3,4\n5,6\n", "--header or --no-header"),
        (b'x,y\n1,2\n3,4\n"5,6\n', "unclosed"),
        (b"n,x\n\xe9,1\nb,2\n", "--encoding"),
        (b"n,x\na,1\nb,2\nTotal,3\n", "is a total"),
        (b"x,cluster\n1,0\n2,1\n", "--label-column"),
        (b"a,b\nc,d\n", "no numeric column"),
        (b"", "no rows"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_its_cause(cli, text, message):
    Path("data.csv").write_bytes(text)
    assert message in cli("fit data.csv -k 2", fails=True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit data.csv -k 2 -o ./data.csv", "would overwrite"),
        ("fit data.csv -k 2 --save data.csv", "would overwrite"),
        ("fit data.csv -k 2 -o no/out.csv", "folder does not exist"),
        ("fit data.csv -k 9", "only 4 rows"),
        ("fit data.csv", "-k"),
        ("fit missing.csv -k 2", "does not exist"),
        ("fit data.csv -k 2 --columns z", "no column 'z'"),
        ("fit data.csv -k 2 --metric cosin", "did you mean 'cosine'"),
        ("fit data.csv -k 2 --metric minkowski:3", "NAME:key"),
        ("fit data.csv -k 2 --algorithm fuzzy --trim 0.1", "no option 'trim'"),
        ("predict other.npz data.csv", "not a lloydkit model"),
        ("predict data.csv other.npz", "data.csv is damaged or not a lloydkit model"),
    ],
)
def test_errors_are_one_line_and_spare_the_input(cli, words, message):
    Path("other.npz").write_text("not one")
    assert message in cli(words, fails=True)
    assert Path("data.csv").read_text("utf-8") == CLEAN


@pytest.mark.parametrize("algorithm", ["kmeans", "kmedoids", "fuzzy", "minibatch"])
def test_fit_save_and_predict_by_column_name(cli, algorithm):
    cli(
        f"fit data.csv -k 2 --algorithm {algorithm} --metric weighted_euclidean:w=[1,0] "
        "--save m.npz -o out.tsv --plot p.png"
    )
    fitted = pl.read_csv("out.tsv", separator="\t")
    fitted.select("y", "x").write_parquet("new.parquet")
    cli("predict m.npz new.parquet -o again.parquet")
    assert pl.read_parquet("again.parquet").equals(fitted.select("y", "x", "cluster"))
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_parquet_gets_numbers_as_numbers_and_codes_as_text(cli):
    Path("data.csv").write_text(";zip;x;note\n1;01234;0,5;7\n2;56789;1,5;8\n")
    cli("fit data.csv -k 1 --ignore note -o out.parquet")
    assert pl.read_parquet("out.parquet").row(0) == ("1", "01234", 0.5, "7", 0)
    assert "used: zip, x;" in cli("fit out.parquet -k 1 --ignore note,cluster --json").err


def test_npy_files(cli):
    np.save("rows.npy", rows := np.array([[0, 1], [1, 1], [10, 2], [11, 2]], np.float16))
    cli("fit rows.npy -k 2 --init first -o out.npy")
    assert_array_equal(np.load("out.npy"), np.c_[rows, [0, 0, 1, 1]])
    assert cli("fit rows.npy -k 2 --init first").out.splitlines()[-1] == "11,2,1"


def test_choose_k_and_plugins(cli):
    assert (
        json.loads(cli("choose-k data.csv --max-k 2 --weights y --json --plot k.svg").out)["k"] == 2
    )
    assert "<- chosen" in cli("choose-k data.csv").out
    assert {"metric", "initializer", "stopping rule"} <= {
        row["kind"] for row in json.loads(cli("plugins --json").out)
    }


def test_help_imports_nothing_heavy(python):
    code = """
        import sys
        for name in "numpy", "numba":
            sys.modules[name] = None
        sys.argv = ["lloydkit", "fit", "--help"]
        from lloydkit.interfaces.cli import main
        main()
    """
    assert "--metric" in python(code)


@pytest.mark.parametrize(
    ("text", "centers"),
    [
        ("100 200\n110 210\n900 950\n910 940\n", [[105, 205], [905, 945]]),
        ("a b\n100 200\n110 210\n900 950\n910 940\n", [[105, 205], [905, 945]]),
        ("1 5\n3 5\n30 9\n32 9\n", [[2, 5], [31, 9]]),
        ("people\n100 200\n100 400\n900 200\n900 400\n", [[100300], [900300]]),
        ("900\n1 100\n50 000\n52 000\n", [[1000], [51000]]),
        ('tags,x\n"1,2",1.234\n"3,4",2.346\n"5,6",9.456\n', [[1.79], [9.456]]),
        ("x;y\n0,5;1.000,5\n1,5;1.001,5\n9;5.000\n", [[1, 1001], [9, 5000]]),
    ],
)
def test_spaces_and_dots_are_not_taken_for_thousands_without_cause(cli, text, centers):
    Path("data.csv").write_text(text)
    assert_allclose(sorted(json.loads(cli("fit data.csv -k 2 --json").out)["centers"]), centers)


def test_another_columns_comma_does_not_multiply_by_a_thousand(cli):
    Path("data.csv").write_text("tags;x\n1,2;1.234\n3,4;2.345\n5,6;9.456\n")
    assert "holds '1.234', which is not a plain number; set --decimal" in cli(
        "fit data.csv -k 2", fails=True
    )


def test_a_row_with_nothing_in_it_is_kept_with_no_cluster(cli):
    Path("data.csv").write_text(",\nx,y\n,\n1,2\n\n,\n8,9\n,\n")
    out, err = cli("fit data.csv -k 2 --init first --save m.npz")
    assert out.splitlines() == ["x,y,cluster", ",,", "1,2,0", ",,", "8,9,1", ",,"]
    assert "3 empty rows get no cluster" in err
    cli("predict m.npz data.csv -o out.parquet")
    rows = [(None,) * 3, (1, 2, 0), (None,) * 3, (8, 9, 1), (None,) * 3]
    assert pl.read_parquet("out.parquet").rows() == rows
    cli("fit data.csv -k 2 --init first -o out.npy")
    assert_array_equal(np.load("out.npy"), np.array(rows, float))


def test_haversine_goes_by_the_names_in_the_header(cli):
    Path("data.csv").write_text("longitude,latitude\n120,30\n122,30\n")
    center = json.loads(cli("fit data.csv -k 1 --metric haversine --json").out)["centers"]
    assert_allclose(center, [[121, 30]], atol=0.01)


@pytest.mark.parametrize(
    ("sizes", "expected"), [("equal", [3, 3]), (":4", [2, 4]), ("2:", [2, 4]), ("1,5:1,5", [1, 5])]
)
def test_size_limits(cli, sizes, expected):
    Path("data.csv").write_text("x\n1\n2\n3\n4\n5\n90\n")
    out = cli(f"fit data.csv -k 2 --sizes {sizes} --json --save m.npz").out
    assert sorted(json.loads(out)["sizes"]) == expected
    assert sorted(json.loads(cli("predict m.npz data.csv --json").out)["sizes"]) == expected
    assert "LEAST:MOST" in cli("fit data.csv -k 2 --sizes 3", fails=True)


@pytest.mark.parametrize("text", ["y;x;site\n1000;0,25;old\n", "0.25,1000\n"])
def test_fixed_centres(cli, text):
    Path("sites.csv").write_text(text)
    out = cli("fit data.csv -k 2 --fixed sites.csv --json").out
    assert json.loads(out)["centers"] == [[0.25, 1000], [11, 2000]]
    assert "no option 'fixed'" in cli(
        "fit data.csv -k 2 --fixed sites.csv --algorithm kmedoids", fails=True
    )
