module

public section

/-- The release. The Python package reads its version from this line. -/
def Daps.version : String := "0.7.0"

/-- The version of `docs/protocol.md` that this client speaks. -/
def Daps.protocolVersion : Nat := 1
