"""Sky patches of equal weight for jackknife errors, made from randoms and applied to galaxies."""

import matplotlib.pyplot as plt
import numpy as np

import lloydkit as lk

rng = np.random.default_rng(0)


def catalogue(n):
    """Declination and right ascension in a simulated survey, and weights that vary with depth."""
    dec = np.degrees(np.arcsin(rng.uniform(-0.9, 0.1, n)))
    ra = rng.uniform(-60, 100, n)
    is_observed = (dec < -35) | (abs(ra - 15) < 35)
    dec, ra = dec[is_observed], ra[is_observed]
    return np.c_[dec, ra % 360], 1 + 3 * np.exp(-(((ra - 60) / 25) ** 2))


randoms, weights = catalogue(100_000)
galaxies, galaxy_weights = catalogue(40_000)

figure, axes = plt.subplots(1, 2, figsize=(10, 3.4), sharey=True, layout="constrained")
for ax, sizes in zip(axes, [None, "equal"], strict=True):
    fit = lk.kmeans(randoms, 20, metric="haversine", weights=weights, sizes=sizes, rng=0)
    patches = fit.predict(galaxies)
    totals = np.bincount(patches, galaxy_weights)
    title = f"sizes={sizes!r}: the galaxies' weights vary by {totals.std() / totals.mean():.0%}"
    print(title)
    ra = (galaxies[:, 1] + 180) % 360 - 180
    ax.scatter(ra, galaxies[:, 0], c=patches, cmap="tab20", s=2, linewidths=0)
    ax.set(title=title, xlabel="right ascension")
axes[0].set_ylabel("declination")
plt.savefig("patches.png", dpi=90)
