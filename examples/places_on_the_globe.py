"""Choose hubs among the world's cities. Needs tzdata and the plot extra; writes places.png."""

import re
from importlib.resources import files

import numpy as np

import lloydkit as lk

# The IANA time zone database (public domain) gives each zone's main city as +DDMM+DDDMM.
table = files("tzdata").joinpath("zoneinfo/zone1970.tab").read_text("utf-8")
rows = re.findall(r"\t([+-])(\d\d)(\d\d)\d*([+-])(\d\d\d)(\d\d)\d*\t(\S+)", table)
names = np.array([row[6] for row in rows])
places = np.array(
    [[float(f"{r[i]}1") * (int(r[i + 1]) + int(r[i + 2]) / 60) for i in (0, 3)] for r in rows]
)

fit = lk.kmedoids(places, 8, metric="haversine", rng=0)
for hub, size in zip(names[fit.medoids], fit.sizes, strict=True):
    print(f"{hub:32}{size:3} cities")
print(f"mean distance to a hub: {6371 * fit.cost / len(places):.0f} km")

ax = lk.plot.clusters(places, fit)
ax.figure.set_size_inches(9, 4.4)
ax.figure.savefig("places.png", dpi=80)
