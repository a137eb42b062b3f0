module

public import Daps.Hammer.Main

/-! The search with no model. -/

namespace Daps.Prove
open Lean Meta Elab Hammer

/-- Like `hammer`. -/
public def deeply (settings : Settings) (goals : List MVarId) : TermElabM Result :=
  hammer settings goals

end Daps.Prove
