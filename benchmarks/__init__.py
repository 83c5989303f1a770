"""Races against other libraries. Every figure is a ratio within one interleaved run."""
