"""Interchange with LeanDojo: its benchmark format and its objects."""
