module

public meta import DapsTools.Extractor

/-- The entry point for `lean --run`, apart so that a start has next to nothing to elaborate. -/
public meta unsafe def main : IO Unit := Daps.Extractor.main
