"""The ranking network and its training."""
