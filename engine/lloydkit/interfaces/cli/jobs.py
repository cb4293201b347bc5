"""What each command does, once its options are parsed."""

import ast
import contextlib
import dataclasses
import inspect
import itertools
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

import lloydkit as lk

from ...algorithms.per_row import PerRow
from ...assign.sizes import SizesLike
from ...data.costs import total
from ...files import write_atomically
from ...selection.choose_k import CRITERIA
from . import output, report
from .dataset import Dataset
from .files import open_sheet
from .files.sheet import Reading
from .workbook_output import check_fits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

T = TypeVar("T")

_FUNCTIONS = dict(
    kmeans="kmeans", kmedoids="kmedoids", fuzzy="fuzzy_cmeans", minibatch="minibatch_kmeans"
)
_PASSED_ON = (
    "max_iter",
    "n_init",
    "m",
    "scale",
    "trim",
    "refine",
    "rng",
    "threads",
    "progress",
    "missing",
    "sizes",
    "fixed",
)


def _plugin(getter: Callable[..., T], text: str) -> T:
    name, _, parameters = text.partition(":")
    try:
        call: Any = ast.parse(f"f({parameters})", mode="eval").body
        values = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        if call.args:
            raise ValueError
    except (SyntaxError, ValueError, AttributeError):
        raise ValueError(f"cannot read {text!r}; write it as NAME:key=1.5,other=[1,None]") from None
    return getter(name, **values)


def _sizes(text: str) -> SizesLike:
    def side(cells: str) -> float | list[float] | None:
        if "," in cells:
            return [float(cell) for cell in cells.split(",")]
        return float(cells) if cells.strip() else None

    if text == "equal":
        return "equal"
    try:
        least, most = map(side, text.split(":"))
        return least, most
    except ValueError:
        raise ValueError(f"--sizes must be equal or LEAST:MOST, as 20:50, not {text!r}") from None


def _is_same(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def _keep_arrow_from_pandas() -> None:
    """Arrow tries once to import pandas, which is of no use here and costs 0.15 s and 60 MB."""

    def refuse(name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)

    sys.meta_path.insert(0, SimpleNamespace(find_spec=refuse))
    pa.array([0])
    del sys.meta_path[0]


@contextlib.contextmanager
def job(options: dict[str, Any]) -> Iterator["Job"]:
    _keep_arrow_from_pandas()
    with tempfile.TemporaryDirectory() as scratch:
        yield Job(options, Path(scratch))


class Job:
    def __init__(self, options: dict[str, Any], scratch: Path) -> None:
        self.options, self._scratch = options, scratch
        paths = {
            name: options[name]
            for name in ("data", "model", "fixed", "output", "plot", "save")
            if options.get(name)
        }
        if str(paths["data"]) == "-":
            paths["data"] = Path("/dev/stdin")  # which may be a file that the shell has opened
        for (first, a), (second, b) in itertools.combinations(paths.items(), 2):
            if _is_same(a, b):
                raise ValueError(
                    f"--{second} would overwrite the {first} file {a}; choose another name"
                )
        if missing := [
            p for p in paths.values() if not (p.exists() or p.resolve().parent.is_dir())
        ]:
            raise ValueError(f"cannot write {missing[0]}: its folder does not exist")
        if options["output"] and options["output"].suffix.lower() not in output.SUFFIXES:
            suffixes = ", ".join(output.SUFFIXES)
            raise ValueError(
                f"cannot write {options['output']}; end its name with one of {suffixes}"
            )
        if options["plot"]:
            self.figure = _figure(options["plot"])
        self.model = lk.load(options["model"]) if "model" in paths else None
        reading = Reading(*(options[name] for name in Reading._fields))
        self.sheet = open_sheet(options["data"], reading, scratch)
        self.writes_rows = options["output"] or not (options["as_json"] or "method" in options)
        if self.writes_rows and options["label_column"] in self.sheet.names:
            raise ValueError(
                f"{self.sheet.name} already has a column {options['label_column']!r}; name the new "
                "one with --label-column, and leave the old one out with --ignore"
            )

    def _read(self, purpose: lk.Metric | lk.Model) -> Dataset:
        path, self.data = self.options["output"], Dataset(self.sheet, self.options, purpose)
        self.data.read()
        check_fits(path, self.data.n_rows, self.sheet.width)
        is_numeric = self.sheet.array is not None or len(self.data.parsers) == self.sheet.width
        if path and path.suffix.lower() == ".npy" and not is_numeric:
            raise ValueError("a .npy file cannot hold the other columns; write .csv or .parquet")
        return self.data

    def _arguments(self, function: Callable[..., object]) -> dict[str, Any]:
        """It reads the rows too, once the options have passed."""
        options = self.options
        given = {name: options[name] for name in _PASSED_ON if options.get(name) is not None}
        if foreign := given.keys() - inspect.signature(function).parameters.keys():
            raise ValueError(f"{options['algorithm']} has no option {min(foreign)!r}")
        given |= dict(refine=None) if options["refine"] == "none" else {}
        given |= dict(metric=_plugin(lk.get_metric, options["metric"]))
        init = options["init"]
        given["init"] = _plugin(lk.get_initializer, init) if ":" in init else init
        if options["stop"]:
            given["stop"] = [_plugin(lk.get_stopping_rule, text) for text in options["stop"]]
        if "sizes" in given:
            given["sizes"] = _sizes(given["sizes"])
        data = self._read(given["metric"])
        if "fixed" in given:
            given["fixed"] = self._fixed_centers(given["metric"])
        return given | dict(X=data.rows, weights=data.weights)

    def _fixed_centers(self, metric: lk.Metric) -> object:
        """In the columns that the data uses: by name if both files have a header."""
        options, folder = self.options, self._scratch / "fixed"
        folder.mkdir()
        sheet = open_sheet(options["fixed"], Reading(None, None, options["encoding"], None), folder)
        names = [self.sheet.names[j] for j in self.data.used]
        if not (sheet.header and self.sheet.header):
            if sheet.width not in (len(names), self.sheet.width):
                raise ValueError(
                    f"{sheet.name} has {sheet.width} columns, but {len(names)} are used"
                )
            sheet.names = self.sheet.names if sheet.width == self.sheet.width else names
        centers = Dataset(sheet, options | dict(columns=names, ignore=None, weights=None), metric)
        centers.text_columns = self.data.text_columns
        return centers.cells()

    def fit(self) -> None:
        function = getattr(lk, _FUNCTIONS[self.options["algorithm"]])
        self._report(function(k=self.options["k"], **self._arguments(function)))

    def predict(self) -> None:
        assert self.model
        space = self.model._space  # rows are read as lines of a file, whatever the fit's were
        layout = space.layout._replace(
            ignores_missing=self.options["missing"] == "ignore", features=None
        )
        model = dataclasses.replace(self.model, _space=space.but(layout=layout))
        table = model._open(self._read(model).rows)
        rows = PerRow(model._labels_of(table), model._costs_of(table))
        result = model._as(
            lk.Fit,
            **rows.fields(),
            **dict(
                cost=total(table, rows.costs), medoids=None, history=(), n_iter=0, n_distances=0
            ),
            **dict(converged=False, stop_reason="", _reopen=None, _known={}),
        )
        self._report(result, is_new=False)

    def choose_k(self) -> None:
        options, arguments = self.options, self._arguments(lk.choose_k)
        least = options["min_k"] or CRITERIA[options["method"].replace("-", "_")].least_k
        ks = range(least, min(options["max_k"], self.data.rows.shape[0]) + 1)
        choice = lk.choose_k(
            ks=ks, method=options["method"], algorithm=options["algorithm"], **arguments
        )
        self._report(choice.best, choice)
        if not options["as_json"]:
            report.scores(choice)

    def _report(self, fit: lk.Fit, choice: lk.Choice | None = None, *, is_new: bool = True) -> None:
        options, data = self.options, self.data
        fit = fit.reorder(options["order"]) if options.get("order") else fit
        if options.get("save"):
            fit.save(options["save"])
        fit = dataclasses.replace(fit, columns=data.names)
        pa.default_memory_pool().release_unused()
        summary = fit.summary(data.rows, data.weights) if is_new else None
        pa.default_memory_pool().release_unused()
        if options["plot"]:
            self._draw(fit, choice)
        if self.writes_rows:
            is_parquet = options["output"] and options["output"].suffix.lower() == ".parquet"
            used = set(data.used)
            parsers = {j: parse for j, parse in data.parsers.items() if j in used or not is_parquet}
            labels = data.for_all_rows(fit.labels)
            output.write_rows(
                self.sheet, options["output"], options["label_column"], labels, parsers
            )
        report.account(self.sheet, data.used, data.n_missing)
        if is_new:
            report.hint_at_scale(fit, data.rows)
        if options["as_json"]:
            print(json.dumps(report.as_json(fit, choice, summary)))
        elif summary and not choice:
            report.say(f"\n{summary}\n\n{report.ending(fit)}")

    def _draw(self, fit: lk.Fit, choice: lk.Choice | None) -> None:
        if choice:
            self.figure.set_size_inches(11, 4.5)
            left, right = self.figure.subplots(1, 2)
            lk.plot.elbow(choice, ax=left)
            lk.plot.scores(choice, ax=right)
        elif fit.metric.categorical or fit._space.layout.has_text:
            self.figure.set_size_inches(11, 5)
            lk.plot.profiles(fit.summary(self.data.rows), ax=self.figure.subplots())
        else:
            lk.plot.clusters(self.data.rows, fit, ax=self.figure.subplots())
        write_atomically(self.options["plot"], lambda path: self.figure.savefig(path, dpi=130))


def _figure(path: Path) -> "Figure":
    lk.plot  # noqa: B018 (it names the missing extra, before any work is done)
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"cannot draw in {path}; end its name with .png, .svg or .pdf")
    return figure
