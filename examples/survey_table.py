"""A simulated table of customers, with text and gaps, from the frame to what each group is like."""

import numpy as np
import pandas as pd

import lloydkit as lk

rng = np.random.default_rng(0)
kind = rng.choice(3, 900, p=[0.5, 0.3, 0.2])


def mostly(*values):
    return np.array(values)[np.where(rng.random(len(kind)) < 0.8, kind, rng.permutation(kind))]


table = pd.DataFrame(
    {
        "age": rng.normal(np.array([27, 44, 68])[kind], 6).round(),
        "income ($)": rng.normal(np.array([31_000, 74_000, 42_000])[kind], 9000),
        "visits a month": rng.poisson(np.array([9, 3, 4])[kind]),
        "plan": mostly("basic", "family", "basic"),
        "contact": mostly("app", "email", "phone"),
        "owns home": mostly(False, True, True),
    }
)
table = table.mask(rng.random(table.shape) < 0.1)  # a tenth of the answers are missing

fit = lk.kmeans(table, 3, metric="prototypes", rng=0).reorder("size")
summary = fit.summary(table)
print(summary)
print(table.iloc[fit.exemplars])
lk.plot.profiles(summary).figure.savefig("profiles.png", dpi=90)
