"""The layers, the manual, the types and the package."""
