"""Finding plugins, and the checks for their authors."""

import numpy as np
import pytest

import lloydkit as lk
from lloydkit.testing import check_initializer, check_metric, check_stopping_rule

OFFER = """
import lloydkit as lk
@lk.hookimpl
def {hook}():
    return {{"{name}": lk.get_metric("manhattan")}}
"""


def install(folder, package, source):
    info = folder / f"{package}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[lloydkit]\nplugin = {package}\n")
    (folder / f"{package}.py").write_text(source)


def test_broken_and_clashing_plugins_harm_nothing_else(python, tmp_path):
    install(tmp_path, "crashes", "raise RuntimeError('no luck')")
    install(tmp_path, "misspelt", OFFER.format(hook="lloydkit_metric", name="lost"))
    for package, name in ("good", "taxi"), ("first", "twin"), ("second", "twin"):
        install(tmp_path, package, OFFER.format(hook="lloydkit_metrics", name=name))
    lines = python("""
        import warnings
        with warnings.catch_warnings(record=True) as caught:
            print(lk.kmeans([0, 1, 5], 1, metric="taxi").cost)
        print(sorted(str(w.message) for w in caught))
        print(sorted((p.kind, p.origin) for p in lk.list_plugins() if "lloydkit" not in p.origin))
        try:
            lk.get_metric("twin")
        except lk.PluginError as error:
            print(error)
    """).splitlines()
    assert lines[0] == "5.0"
    assert "crashes 1.0 did not load: RuntimeError: no luck" in lines[1]
    assert "unknown hook 'lloydkit_metric'" in lines[1]
    assert "('broken', 'misspelt 1.0'), ('metric', 'first 1.0'), ('metric', 'good 1.0')" in lines[2]
    assert "first 1.0" in lines[3]
    assert "second 1.0" in lines[3]


def test_an_unknown_name_or_parameter_lists_what_there_is():
    with pytest.raises(lk.PluginError, match="did you mean 'euclidean'"):
        lk.kmeans([0], 1, metric="euclidian")
    with pytest.raises(lk.PluginError, match="its parameters are: period"):
        lk.kmeans([0], 1, metric="periodic")
    with pytest.raises(lk.PluginError, match="its parameters are: tol"):
        lk.get_stopping_rule("shift", tolerance=1)


def test_registering_at_run_time():
    class Plugin:
        @lk.hookimpl
        def lloydkit_initializers(self):
            return {"last": lambda data, k, rng, back=0: data.rows(np.arange(-k, 0) - back)}

    lk.register(Plugin())
    for gain in 2, 3:
        lk.register(
            metrics={"gained": lk.Metric(term=lambda x, c, g: g * abs(x - c), params={"g": gain})}
        )
    assert lk.kmeans([0, 1], 1, metric="gained", init="last").cost == 3
    assert (
        lk.kmeans(
            [0, 1], 1, metric=lk.get_metric("gained", g=7), init=lk.get_initializer("last", back=1)
        ).cost
        == 7
    )
    assert ("metric", "gained", "registered at run time", None) in lk.list_plugins()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            dict(term=lambda x, c: (x - c) ** 2, triangle=True),
            r"triangle=True is false.*by way of \[",
        ),
        (dict(term=lambda x, c: max(x - c, 2 * (c - x)), triangle=True), "but back it is"),
        (dict(term=lambda x, c: abs(x - c), center="mean"), r"raises the cost: for the rows \[\["),
        (
            dict(term=lambda x, c: (x - c) ** 2, center=lambda p, w: p.mean(axis=0)),
            "raises the cost",
        ),
        (dict(term=lambda x, c: abs(x - c) + 1), "to itself"),
        (dict(term=lambda x, c: x - c), "negative"),
    ],
)
def test_check_metric_gives_a_counterexample(fields, message):
    with pytest.raises(AssertionError, match=message):
        check_metric(lk.Metric(**fields))


@pytest.mark.parametrize(
    ("init", "message"),
    [
        (lambda data, k, rng: np.random.default_rng().random((k, 3)), "not repeatable"),
        (
            lambda data, k, rng: data.rows(rng.choice(data.shape[0], k, replace=False)),
            "zero weight",
        ),
        (lambda data, k, rng: data.rows([1, 3]), "must have shape"),
    ],
)
def test_check_initializer_gives_a_counterexample(init, message):
    with pytest.raises(AssertionError, match=message):
        check_initializer(init)


def test_check_stopping_rule_gives_a_counterexample():
    calls = []
    for rule, message in [
        (lambda step: None, "returned None"),
        (lambda step: step.moved < 0, "never fired"),
        (lambda step: calls.append(1) or len(calls) > 3, "remembers"),
    ]:
        with pytest.raises(AssertionError, match=message):
            check_stopping_rule(rule)


def test_every_built_in_initializer_and_rule_passes():
    for plugin in lk.list_plugins():
        if plugin.origin.startswith("lloydkit ") and plugin.kind == "initializer":
            check_initializer(plugin.name)
        elif plugin.origin.startswith("lloydkit ") and plugin.kind == "stopping rule":
            check_stopping_rule(
                lk.get_stopping_rule(
                    plugin.name, **({"seconds": 9} if plugin.name == "time" else {})
                )
            )


@pytest.mark.parametrize("guided", [False, True])
@pytest.mark.parametrize("unit", [None, 1, 1e-290, 1e290])
def test_a_sample_stands_for_all_the_rows(guided, unit):
    X = np.random.default_rng(0).exponential(size=(20_000, 1))
    weights = None if unit is None else unit * (np.arange(len(X)) % 3) * (1 + X[:, 0])
    seen = []

    def sampling(data, k, rng):
        sample = data.sample(2000, rng, guide=[[0], [5]] if guided else None)
        seen.extend([sample.weights, sample.rows(np.arange(sample.shape[0])), data.weights.sum()])
        return data.rows([0])

    fit = lk.kmeans(X, 1, init=sampling, weights=weights, rng=0)
    shares, rows, total = seen
    assert 1500 < len(rows) <= 2000
    assert shares.sum() == pytest.approx(total, rel=0.05, abs=0)
    assert np.average(rows[:, 0], weights=shares) == pytest.approx(fit.centers[0, 0], rel=0.08)


@pytest.mark.parametrize("row", [0, 3000])
def test_a_vast_row_of_no_weight_does_not_disturb_sampling(row):
    X, weights = np.random.default_rng(0).normal(size=(30_000, 2)) * 1e-60, np.ones(30_000)
    weights[row] = 0
    expected = lk.kmeans(X, 4, weights=weights, rng=0)
    X[row] = 1e100
    assert lk.kmeans(X, 4, weights=weights, rng=0).centers.tobytes() == expected.centers.tobytes()


def test_an_iteration_has_the_shape_of_the_data():
    fit = lk.kmeans([[0, 0], [1, 1], [50, 50]], 2, metric="haversine", rng=0)
    assert fit.history[0].shape == (3, 2)


def patience(n=3):
    return lambda step: step.number >= n


def gap(x, c):
    return abs(x - c)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: dict(stop=patience), "'patience' returned a function"),
        (lambda: dict(stop=gap), r"stop must be a function of \(iteration\), but gap takes"),
        (lambda: dict(callback=gap), "callback must be a function of"),
        (lambda: dict(init=gap), r"init must be a function of \(data, k, rng\)"),
        (lambda: dict(metric=lambda *, cap=1: None), "if it is a factory"),
        (lambda: dict(metric=gap), "use Metric\\(term="),
        (lambda: dict(metric=lk.Metric(term=patience)), r"term must be a function of \(x, c\)"),
        (lambda: dict(metric=lk.Metric(term=gap, center=np.median)), "weights as its axis"),
        (lambda: dict(metric=lk.Metric(term=gap, center=patience)), r"\(points, weights\)"),
        (lambda: dict(metric=lk.Metric(term=gap, prepare=gap)), "prepare must be"),
        (lambda: dict(metric=lk.Metric(term=gap, params=[1])), "params must be a dict"),
        (lambda: dict(metric=lk.Metric(term=gap, domain=gap)), "domain must be a dict"),
        (lambda: lk.register(metrics=gap), "give each metric in a dict"),
    ],
)
def test_a_function_of_the_wrong_form_is_refused_with_the_right_one(options, message):
    with pytest.raises(lk.PluginError, match=message):
        lk.kmeans([[0, 1], [2, 3], [9, 9]], 2, **options())
