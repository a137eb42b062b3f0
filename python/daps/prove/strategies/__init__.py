"""Each takes the work in hand and a goal, and returns tactics that Lean has accepted, or None."""
