"""Laws whose densities hold a Bessel function."""

ROWS = []
