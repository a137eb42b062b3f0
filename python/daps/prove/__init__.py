"""`daps_prove`: strategies that give orders to Lean, and ask a language model."""
