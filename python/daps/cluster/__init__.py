"""Runs a job for many files, on this machine or on the nodes of a Ray cluster."""
