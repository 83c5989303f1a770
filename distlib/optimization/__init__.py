"""Maxima and profiles of many small objectives at once, whatever they stand for."""
