"""The parts of `speed.py`. Each takes a `Bench` and returns its figures."""
