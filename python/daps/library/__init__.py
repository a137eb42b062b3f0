"""Statements and their dependency graph: read from compiled modules, kept in shards."""
