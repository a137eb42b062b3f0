module

public import Lean.ScopedEnvExtension

/-! The tactics that users have given to the hammer. -/

/-- Each is its text, cut where the premises go. -/
public initialize Daps.Hammer.registered :
    Lean.SimpleScopedEnvExtension (List String) (Array (List String)) ←
  Lean.registerSimpleScopedEnvExtension { addEntry := Array.push, initial := #[] }
