"""Laws of extremes, lifetimes and losses."""

ROWS = []
