"""What a law falls back on: quadrature, sums, convolutions, inverses and modes."""
