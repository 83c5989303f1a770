"""The test suite. Benchmarks and reports share its table of families and its oracle."""
