"""Reduce a photograph to 16 colours. Needs the sklearn and plot extras; writes colours.png."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

import lloydkit as lk

photo = load_sample_image("china.jpg")  # by danielbuechele on Flickr, CC BY 2.0
pixels = photo.reshape(-1, 3).astype(np.float32)

fit = lk.kmeans(pixels, 16, rng=0)
print(fit)
print(f"root-mean-square error: {np.sqrt(fit.cost / pixels.size):.1f} of 255")

palette = fit.centers.round().astype(np.uint8)
figure, (before, after) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
before.imshow(photo)
after.imshow(palette[fit.labels].reshape(photo.shape))
before.set(title=f"{len(np.unique(pixels, axis=0)):,} colours", xticks=[], yticks=[])
after.set(title="16 colours", xticks=[], yticks=[])
figure.savefig("colours.png", dpi=80)
