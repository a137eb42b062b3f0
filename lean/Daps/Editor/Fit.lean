module

public import Daps.Hammer.Report
import Daps.Hammer.Polish
import Daps.Hammer.Run

/-! Tries a premise on a goal with `exact`, `apply` and `rw`. -/

public section

namespace Daps.Editor
open Lean Meta Elab Hammer

/-- A tactic that works on the goal. -/
structure Fit where
  /-- Its text. -/
  tactic : String
  /-- How many goals it leaves. With none, the kernel has checked it. -/
  goals : Nat
  /-- What users should know of it. -/
  notes : Array String := #[]

/-- Thousands of heartbeats for each try. -/
private def budget : Nat := 600

private def closing? (text : String) (goals : List MVarId) : TermElabM (Option Fit) :=
  withoutModifyingState <| within (4 * budget) do
    let before : Place := { goal := goals.head!, state := ← saveState }
    let taken := { step := .plain text, before, after := before.state }
    let polished ← polish { taken } ((← IO.monoMsNow) + 200)
    before.state.restore
    let checked ← check polished.text goals
    return { tactic := checked.text, goals := 0, notes := notes checked }

/--
How many goals a tactic leaves, and whether all are hypotheses. Any other goal must be a new
proposition with no unknown in it.
-/
private def attempt (text : String) (goal : MVarId) : TermElabM (Option (Nat × Bool)) :=
  withoutModifyingState <| within budget do
    let target ← instantiateMVars (← goal.getType)
    let left ← runText text goal
    let isAssumed ← withoutModifyingState <| left.allM fun goal =>
      goal.isAssigned <||> goal.assumptionCore
    unless isAssumed do
      for goal in left do goal.withContext do
        let type ← instantiateMVars (← goal.getType)
        guard ((← isProp type) && type != target && (target.hasExprMVar || !type.hasExprMVar))
    return (left.length, isAssumed)

/-- The ways in which a lemma works on the first of `goals`. One that closes it stands alone. -/
def fitsOf (name : Name) (goals : List MVarId) : TermElabM (Array Fit) := do
  let (text, goal) := (← resolvingName name, goals.head!)
  -- A lemma that concludes anything at all applies everywhere, which says nothing.
  let isGeneral := (← getConstVal name).type.getForallBody.isBVar
  let mut fits := #[]
  for choices in [[s!"apply {text}"], [s!"rw [{text}]", s!"rw [← {text}]"]] do
    for tactic in choices do
      let some (left, isAssumed) ← attempt tactic goal | continue
      if isAssumed then
        let whole := if left == 0 then tactic else s!"{tactic} <;> assumption"
        if let some fit ← closing? whole goals then return #[fit]
      else if !isGeneral then fits := fits.push { tactic, goals := left }
      break
  return fits

/-- What it does, in a few words. -/
def Fit.effect (fit : Fit) : String :=
  let verb := if fit.tactic.startsWith "rw" then "rewrites" else "applies"
  match fit.goals with
  | 0 => "; ".intercalate ("closes the goal" :: fit.notes.toList.map (·.dropEnd 1 |>.copy))
  | 1 => s!"{verb}, leaving 1 goal"
  | count => s!"{verb}, leaving {count} goals"

/-- The tactic, and a `sorry` for each goal that it leaves. -/
def Fit.withSorries (fit : Fit) : String :=
  fit.tactic ++ if fit.goals == 1 then "\nsorry" else String.join (.replicate fit.goals "\n· sorry")

/-- A `have` that brings the constant into the context. -/
def mention? (name : Name) (goal : MVarId) : TermElabM (Option String) := do
  let text ← resolvingName name
  [s!"have := {text}", s!"have := @{text}"].findM? fun tactic =>
    withoutModifyingState (return (← within budget (runText tactic goal)).isSome)

end Daps.Editor
