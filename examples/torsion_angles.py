"""Find the basins of simulated backbone angles. Needs the plot extra; writes torsions.png."""

import matplotlib.pyplot as plt
import numpy as np

import lloydkit as lk

# Three basins of (phi, psi) in degrees. The second lies across psi = 180, which is also -180.
rng = np.random.default_rng(0)
basins = np.array([[-63, -43], [-120, 165], [60, 45]]).repeat([3000, 2500, 500], axis=0)
angles = (rng.normal(basins, [14, 20]) + 180) % 360 - 180

periodic = lk.get_metric("periodic", period=360)
choice = lk.choose_k(angles, range(2, 8), metric=periodic, rng=0)
print(choice)
print(choice.best.centers.round())

figure, (flat, wrapped) = plt.subplots(1, 2, figsize=(10, 4.4), layout="constrained")
lk.plot.clusters(angles, lk.kmeans(angles, 3, rng=0), ax=flat)
lk.plot.clusters(angles, choice.best, ax=wrapped)
flat.set(title="euclidean: a basin is cut in two", xlabel="phi", ylabel="psi")
wrapped.set(title="periodic", xlabel="phi", ylabel="psi")
figure.savefig("torsions.png", dpi=80)
