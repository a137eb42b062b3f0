module

public import Daps.Editor.Spot
public import Daps.Hammer.Report
import Daps.Hammer.Run
import Lean.Meta.Tactic.Clear

/-! Finds one text that closes the goal of each run of a tactic. -/

public section

namespace Daps.Editor
open Lean Meta Elab Hammer

/-- Checked tactics for some goals. -/
structure Closing where
  /-- As they were checked. -/
  tactics : String
  /-- What users should know of them. -/
  notes : Array String
  /-- The axioms that they rest on, besides the standard three and `sorry`. -/
  axioms : Array Name

/-- Looks for a proof of the first goal. -/
abbrev Prover := List MVarId → TermElabM (Option Checked)

/-- The first of `texts` that Lean accepts, and that uses none of the `spare` variables. -/
def firstChecked (texts : Array String) (spare : Array FVarId := #[]) : Prover := fun goals =>
  texts.findSomeM? fun text => do
    withoutModifyingState <| within ((← readThe Core.Context).maxHeartbeats / 1000) do
      let checked ← check text goals
      let proof ← instantiateMVars (.mvar goals.head!)
      guard !(proof.hasAnyFVar spare.contains)
      return checked

/-- The section's variables that a definition does without. To use one would change its type. -/
private def spareVariables (context : ContextInfo) : MetaM (Array FVarId) := do
  let some declared := context.parentDecl?.bind (context.cmdEnv?.getD context.env).findConstVal?
    | return #[]
  let locals := (← getLCtx).decls.toArray.filterMap id
  -- They stand before the variable that the definition has for itself.
  let some count := locals.findIdx? (·.isAuxDecl) | return #[]
  let bound := declared.type.getForallBinderNames
  return ((locals.take count).filter (!bound.contains ·.userName)).map (·.fvarId)

/-- Has `prove` close each goal that no proof of an earlier one closes. -/
def closeAll (spots : Array Spot) (prove : Prover) (cancelTk? : Option IO.CancelToken := none) :
    IO (Option Closing) := do
  let attempt (spot : Spot) (texts : Array String) (prove : Prover) :=
    spot.run (cancelTk? := cancelTk?) fun goals => do
      let spare ← spareVariables spot.context
      if let some checked ← firstChecked texts spare goals then return some checked
      if spare.isEmpty then return ← prove goals
      let found? ← withoutModifyingState do
        let narrowed ← goals.head!.tryClearMany spare
        narrowed.withContext (prove (narrowed :: goals.tail))
      firstChecked (found?.toArray.map (·.text)) spare goals
  let mut (texts, proofs) := (#[], #[])
  for spot in spots do
    let some proof ← attempt spot texts prove | return none
    proofs := proofs.push proof
    unless texts.contains proof.text do texts := texts.push proof.text
  let gap := if texts.any (·.contains '\n') then "\n" else " "
  let tactics := if let #[text] := texts then text
    else texts.foldl (fun all text => s!"{all}{gap}| {text.replace "\n" "\n  "}") "solve"
  if texts.size > 1 then
    let some all ← Array.mapM id <$> spots.mapM (attempt · #[tactics] fun _ => pure none)
      | return none
    proofs := all
  return some {
    tactics, notes := (proofs.flatMap notes).toList.eraseDups.toArray
    axioms := proofs.flatMap (·.axioms) }

/-- The hammer with the user's options, and this limit if there is one. -/
def byHammer (milliseconds? : Option Nat := none) : Prover := fun goals => do
  let own := Settings.ofOptions (← getOptions)
  return (← hammer { own with milliseconds := milliseconds?.getD own.milliseconds } goals).checked?

end Daps.Editor
