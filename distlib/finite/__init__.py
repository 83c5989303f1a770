"""Laws on finitely many values: their weights, and the tables that their draws and functions read."""
