"""The members of a law and their derivatives, on NumPy or CuPy arrays. PyTorch and JAX share all of it."""
