"""Mines blueprints: a project's informal statements and proofs, and what each uses."""
