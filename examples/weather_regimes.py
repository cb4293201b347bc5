"""Regimes of simulated daily fields on a grid whose land is masked, through to their maps."""

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import lloydkit as lk

rng = np.random.default_rng(0)
lat, lon = (
    xr.DataArray(v, {n: v}) for n, v in dict(lat=np.r_[20:71:2], lon=np.r_[-80:1:2]).items()
)
days = xr.date_range("2020-01-01", periods=1000)


def high(at_lat, at_lon):
    return np.exp(-(((lat - at_lat) / 10) ** 2) - ((lon - at_lon) / 18) ** 2)


patterns = xr.concat(
    [high(60, -30) - high(35, -30), high(35, -30) - high(60, -30), high(45, -55)], "regime"
)
spells = xr.DataArray(rng.integers(3, size=100).repeat(10), {"time": days})
fields = patterns.isel(regime=spells)
fields += rng.normal(scale=0.6, size=fields.shape)
fields = fields.where((lon > lat - 112) & (high(66, -42) < 0.7))  # land
fields = fields.where(rng.random(fields.shape) > 0.15)  # cloud

# Cells shrink towards the pole, so each counts by its area.
metric = lk.get_metric("weighted_euclidean", w=np.cos(np.radians(lat)))
fit = lk.kmeans(fields, 3, metric=metric, features=("lat", "lon"), missing="ignore", rng=0)
fit = fit.reorder("size")

print(fit.labels.sel(time="2020-03").values)
maps = fit.centers.plot(
    col="cluster", subplot_kws={"facecolor": "0.6"}, cbar_kwargs={"label": "anomaly"}
)
for ax, size in zip(maps.axs.flat, fit.sizes, strict=True):
    ax.set_title(f"{size} days")
plt.savefig("regimes.png", dpi=80)
