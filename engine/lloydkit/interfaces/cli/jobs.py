"""What each command does, once its options are parsed."""

import ast
import dataclasses
import inspect
import itertools
import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

import lloydkit as lk

from ...algorithms.per_row import PerRow
from ...data.containers.dense import read_array
from ...data.costs import total
from ...data.table import Input
from ...files import write_atomically
from ...selection.criteria import CRITERIA
from .output import check_output, write_rows
from .sheet import Sheet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

T = TypeVar("T")

_FUNCTIONS = dict(
    kmeans="kmeans", kmedoids="kmedoids", fuzzy="fuzzy_cmeans", minibatch="minibatch_kmeans"
)
_PASSED_ON = ("max_iter", "n_init", "m", "scale", "trim", "refine", "rng", "threads", "progress")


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


def _say(text: object) -> None:
    print(text, file=sys.stderr)


def _is_same(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


class Job:
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        paths = {
            name: options[name]
            for name in ("data", "model", "output", "plot", "save")
            if options.get(name)
        }
        for (first, a), (second, b) in itertools.combinations(paths.items(), 2):
            if _is_same(a, b):
                raise ValueError(
                    f"--{second} would overwrite the {first} file {a}; choose another name"
                )
        if missing := [path for path in paths.values() if not path.resolve().parent.is_dir()]:
            raise ValueError(f"cannot write {missing[0]}: its folder does not exist")
        check_output(options["output"])
        if options["plot"]:
            self.figure = _figure(options["plot"])
        self.model = lk.load(options["model"]) if "model" in paths else None
        reading = {name: options[name] for name in ("header", "delimiter", "decimal", "encoding")}
        self.sheet = Sheet(options["data"], **reading)
        writes_rows = options["output"] or not (options["as_json"] or "method" in options)
        if writes_rows and options["label_column"] in self.sheet.names:
            raise ValueError(
                f"{options['data']} already has a column {options['label_column']!r}; name the new "
                "one with --label-column, and leave the old one out with --ignore"
            )

    def _read(self, wanted: list[str] | None = None) -> Input:
        options, sheet = self.options, self.sheet
        ignored = sheet.find(options["ignore"]) + sheet.find(options.get("weights"))
        self.used = sheet.find(options["columns"]) or sheet.find(wanted) or sheet.numeric_columns()
        self.used = [j for j in self.used if j not in ignored]
        if not self.used:
            raise ValueError(f"{options['data']} has no numeric column to use, among {sheet.names}")
        self.X = sheet.numbers(self.used)
        rows = read_array("X", self.X)
        rows.source.columns = tuple(sheet.names[j] for j in self.used) if sheet.has_header else None
        return rows

    def _arguments(self, function: Callable[..., object]) -> dict[str, Any]:
        options, sheet = self.options, self.sheet
        given = {name: options[name] for name in _PASSED_ON if options.get(name) is not None}
        if foreign := given.keys() - inspect.signature(function).parameters.keys():
            raise ValueError(f"{options['algorithm']} has no option {min(foreign)!r}")
        given |= dict(refine=None) if options["refine"] == "none" else {}
        given |= dict(metric=_plugin(lk.get_metric, options["metric"]))
        given |= dict(init=_plugin(lk.get_initializer, options["init"]))
        if options["stop"]:
            given["stop"] = [_plugin(lk.get_stopping_rule, text) for text in options["stop"]]
        if options["weights"]:
            given["weights"] = sheet.numbers(sheet.find([options["weights"]]))[:, 0]
        return given

    def fit(self) -> None:
        function = getattr(lk, _FUNCTIONS[self.options["algorithm"]])
        arguments = self._arguments(function)
        self._report(function(self._read(), self.options["k"], **arguments))

    def predict(self) -> None:
        model = self.model
        assert model
        by_name = model.columns and self.sheet.has_header
        X = self._read([str(name) for name in model.columns or ()] if by_name else None)
        table = model._open(X)
        costs, labels = model._costs_of(table), model.predict(X)
        result = model._as(
            lk.Fit,
            **PerRow(labels, costs).fields(),
            **dict(cost=total(table, costs), medoids=None, history=(), n_iter=0, n_distances=0),
            **dict(converged=False, stop_reason="", _reopen=None, _known={}),
        )
        self._report(result, is_new=False)

    def choose_k(self) -> None:
        options, arguments, X = self.options, self._arguments(lk.choose_k), self._read()
        least = options["min_k"] or CRITERIA[options["method"].replace("-", "_")].least_k
        choice = lk.choose_k(
            X, range(least, min(options["max_k"], X.shape[0]) + 1), options["method"], **arguments
        )
        self._report(choice.best, choice)
        if not options["as_json"]:
            print(f"{'k':>4} {choice.method:>18} {'cost':>14}")
            for k, score in choice.scores.items():
                print(
                    f"{k:4} {score:18.6g} {choice.costs[k]:14.6g}" + "  <- chosen" * (k == choice.k)
                )
            _say(repr(choice).strip("<>"))

    def _report(self, fit: lk.Fit, choice: lk.Choice | None = None, *, is_new: bool = True) -> None:
        options, sheet = self.options, self.sheet
        used = tuple(sheet.names[j] for j in self.used)
        fit = dataclasses.replace(fit, columns=used)
        _say(sheet.account(self.used))
        if options.get("save"):
            dataclasses.replace(fit, columns=used if sheet.has_header else None).save(
                options["save"]
            )
        if options["plot"]:
            self._draw(fit, choice)
        if options["output"] or not (options["as_json"] or choice):
            numbers = dict(zip(self.used, self.X.T, strict=True))
            write_rows(sheet, options["output"], options["label_column"], fit.labels, numbers)
        if options["as_json"]:
            print(json.dumps(_summary(fit, choice, is_new)))
        elif is_new and not choice:
            _say(fit)

    def _draw(self, fit: lk.Fit, choice: lk.Choice | None) -> None:
        if choice:
            self.figure.set_size_inches(11, 4.5)
            left, right = self.figure.subplots(1, 2)
            lk.plot.elbow(choice, ax=left)
            lk.plot.scores(choice, ax=right)
        else:
            lk.plot.clusters(self.X, fit, ax=self.figure.subplots())
        write_atomically(self.options["plot"], lambda path: self.figure.savefig(path, dpi=130))


def _figure(path: Path) -> "Figure":
    lk.plot  # noqa: B018 (it names the missing extra, before any work is done)
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"cannot draw in {path}; end its name with .png, .svg or .pdf")
    return figure


def _summary(fit: lk.Fit, choice: lk.Choice | None, is_new: bool) -> dict[str, object]:
    summary: dict[str, object] = dict(
        k=len(fit.centers), rows=len(fit.labels), columns=fit.columns, metric=fit.metric.name
    )
    summary |= dict(cost=fit.cost, sizes=fit.sizes.tolist(), outliers=int(np.sum(fit.labels < 0)))
    summary |= dict(centers=fit.centers.tolist())
    if is_new:
        summary |= dict(n_iter=fit.n_iter, converged=fit.converged, stop_reason=fit.stop_reason)
    if choice:
        scores = {k: score if math.isfinite(score) else None for k, score in choice.scores.items()}
        summary |= dict(method=choice.method, scores=scores, costs=choice.costs)
        summary |= dict(
            at_edge=choice.at_edge, sample_size=choice.sample_size, doubt=choice.doubt or None
        )
    return summary
