"""The GPU back end. Not public."""
