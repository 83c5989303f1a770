"""What a law falls back on: quadrature, sums, inverses and modes."""
