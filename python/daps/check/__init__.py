"""`daps check`: what a project's theorems rest on, and proofs for its gaps."""
