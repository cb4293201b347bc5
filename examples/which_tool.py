"""Draws the pictures of docs/better-answers.md: remedies.png and limits.png."""

import matplotlib.pyplot as plt
import numpy as np

import lloydkit as lk

rng = np.random.default_rng(0)


def show(path, panels, columns, height):
    figure, axes = plt.subplots(
        len(panels) // columns, columns, figsize=(11, height), layout="constrained"
    )
    for ax, (title, X, fit) in zip(axes.T.ravel(), panels, strict=True):
        lk.plot.clusters(X, fit, ax=ax).set(title=title, xlabel="", ylabel="", xticks=[], yticks=[])
    figure.savefig(path, dpi=80)


def pair(X, k, name, value, default=None, **shared):
    return [
        (f"{name}={v!r}", X, lk.kmeans(X, k, rng=1, **{name: v}, **shared))
        for v in (default, value)
    ]


grid = rng.normal(7 * np.indices((4, 4)).reshape(2, -1).T.repeat(60, axis=0))
three = rng.normal(np.array([[0, 0], [8, 0], [4, 7]]).repeat(150, axis=0))
noisy = np.vstack([three, rng.uniform(-20, 90, (12, 2))])
panels = pair(grid, 16, "refine", "auto", init="random") + pair(noisy, 3, "trim", 0.03, 0.0)
show("remedies.png", panels + pair(three * [1, 100], 3, "scale", "standard"), 3, 6.4)

angles, radii = rng.uniform(0, 2 * np.pi, 900), rng.normal(np.repeat([1, 4], 450), 0.2)
shapes = {
    "elongated": rng.normal(np.repeat([[0, 0], [0, 3]], 400, axis=0), [6, 0.4]),
    "nested": np.c_[radii * np.cos(angles), radii * np.sin(angles)],
    "very unequal": np.vstack([rng.normal(0, 2, (2000, 2)), rng.normal([9, 0], 0.3, (30, 2))]),
}
show("limits.png", [(name, X, lk.kmeans(X, 2, rng=0)) for name, X in shapes.items()], 3, 3.3)
