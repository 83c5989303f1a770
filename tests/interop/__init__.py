"""Other libraries' arrays and schedulers."""
