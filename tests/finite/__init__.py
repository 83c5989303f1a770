"""The categorical and the empirical law."""
