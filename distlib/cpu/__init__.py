"""The CPU back end. Not public."""
