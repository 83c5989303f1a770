"""What reads a fit's data again: tests, the bootstrap, the empirical law and plots."""
