"""The noncentral t and F laws, and the skew normal."""

ROWS = []
