"""Finds declarations from words: English, LaTeX, notation and names."""
