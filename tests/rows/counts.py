"""More laws of counts."""

ROWS = []
