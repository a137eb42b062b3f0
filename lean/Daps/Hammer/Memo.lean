module

public import Daps.Hammer.Script

/-! What a search has found out about its goals, so that the next one on them need not repeat it. -/

public section

namespace Daps.Hammer
open Lean Meta

/-- By `fingerprint?`. -/
structure Memo where
  /-- Goals that are proved. -/
  proofs : IO.Ref (Std.HashMap UInt64 Proof)
  /-- For a goal and a tactic: the budget that it ran out of, or 0 if it fails with any. -/
  failures : IO.Ref (Std.HashMap UInt64 Nat)

/-- One that knows nothing. -/
def Memo.new : BaseIO Memo := return ⟨← IO.mkRef {}, ← IO.mkRef {}⟩

/-- The same for goals on which any text does the same. One with metavariables has none. -/
def fingerprint? (goal : MVarId) : MetaM (Option UInt64) := do
  let { lctx, type, .. } ← goal.getDecl
  let decls := lctx.decls.toArray.filterMap (·.filter (!·.isImplementationDetail))
  let parts := decls.foldl (init := type) fun parts decl =>
    mkApp2 parts decl.type (decl.value?.getD decl.type)
  let closed := (← instantiateMVars parts).abstract (decls.map (·.toExpr))
  if closed.hasExprMVar then return none
  return some <| decls.foldl (init := closed.hash) fun sum decl =>
    mixHash sum (if decl.userName.hasMacroScopes then 0 else decl.userName.hash)

end Daps.Hammer
