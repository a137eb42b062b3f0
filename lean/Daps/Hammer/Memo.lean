module

public import Daps.Hammer.Script

/-! What a search has found out about its goals, so that the next one on them need not repeat it. -/

public section

namespace Daps.Hammer
open Lean Meta Elab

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

/-- The known proof of a goal, once it has closed this one too. -/
def Memo.recalled? (memo : Memo) (fingerprint : UInt64) (goal : MVarId) :
    TermElabM (Option Proof) := do
  let some proof := (← memo.proofs.get)[fingerprint]? | return none
  let state ← Term.saveState
  if ← proof.closes goal then return proof
  state.restore
  return none

/-- Has `run` try a text, unless that is known to fail, or to use up this budget too. -/
def Memo.unlessKnown {α} (memo : Memo) (fingerprint : UInt64) (text : String) (budget : Nat)
    (ranOut : IO.Ref Bool) (run : TermElabM α) : TermElabM α := do
  let (key, beats) := (mixHash fingerprint text.hash, ← IO.getNumHeartbeats)
  let spent? := (← memo.failures.get)[key]?
  if let some spent := spent?.filter fun spent => spent == 0 || budget ≤ spent then
    ranOut.set (spent > 0)
    failure
  tryCatchRuntimeEx run fun error => do
    let isCutShort := (← IO.getNumHeartbeats) - beats ≥ 1000 * budget
    Core.checkInterrupted
    memo.failures.modify (·.insert key (if isCutShort then budget else 0))
    throw error

end Daps.Hammer
