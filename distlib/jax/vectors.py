"""The laws in JAX whose parameters are vectors."""

from distlib.gradients.classes import family_classes
from distlib.jax.laws import Law, Univariate

CLASSES = list(family_classes({"index": Univariate, "counts": Law, "proportions": Law}, __name__))
globals().update({cls.__name__: cls for cls in CLASSES})
