"""What scripts and agents ask about goals, and the Lean processes that answer."""
