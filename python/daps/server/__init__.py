"""The resident process that Lean talks to."""
