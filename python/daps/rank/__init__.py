"""From a goal to ranked premises."""
