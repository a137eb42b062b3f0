"""Printed goals and signatures, read into the constants of an index without Lean."""
