"""The GPU back end, and the stand-ins that run it without a GPU."""
