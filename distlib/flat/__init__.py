"""Arithmetic for laws written in Python, on arrays of one axis on either device."""
