"""Measures selectors on a built project."""
