"""The typed dependency graph of a project: its statistics, exports and drawings."""
