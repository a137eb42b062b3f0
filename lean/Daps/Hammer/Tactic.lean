module

public meta import Daps.Hammer.Registry
public meta import Daps.Hammer.Report
public meta import Daps.Select.Tactic
public meta import Lean.Elab.Command
public meta import Lean.Meta.Tactic.TryThis

/-! The `daps_hammer` tactic, and the command that gives it a tactic of the user's. -/

meta section

namespace Daps.Hammer
open Lean Meta Elab Tactic

def textOf (stx : Syntax) : CoreM String := do
  if let .original .. := stx.getHeadInfo then
    if let some text := stx.getSubstring? false false then return text.toString
  return (← PrettyPrinter.ppCategory `term stx).pretty 100000

/-- A term of the user's list. One that does not elaborate is an error, as it is for `simp`. -/
public def givenFact (stx : Term) : TermElabM Fact :=
    Term.withoutModifyingElabMetaStateWithInfo do
  let term ← Term.withoutErrToSorry <| Term.withSynthesizeLight <|
    if stx.raw.isIdent then do Term.elabTerm (← `(@$stx)) none else Term.elabTerm stx none
  let type ← instantiateMVars (← inferType term)
  let conclusion := type.getForallBody
  let isEquation := conclusion.isEq || conclusion.isAppOf ``Iff || !(← isProp type)
  return {
    text := ← textOf stx
    name := if stx.raw.isIdent then term.constName?.getD .anonymous else .anonymous
    traits := { isEquation, hasLeft := true, hasRight := true, terminates := true } }

/-- Shows `text` at `keyword`, to be put in the place of the running tactic with a click. -/
public def suggest (keyword : Syntax) (text : String) (header := "Try this:") (footer := "") :
    TacticM Unit := do
  let whole ← getRef
  let suggestion := whole.getRange?.elim text (layOut text (← getFileMap))
  TryThis.addSuggestion keyword { suggestion, messageData? := m!"{text}" } whole header
    (footer := footer)

/-- Closes the goal with a checked proof, and suggests its text. -/
public def offer (keyword : Syntax) (checked : Checked) : TacticM Unit := do
  let messages ← Core.getMessageLog
  checked.state.restore
  Core.setMessageLog messages
  pruneSolvedGoals
  pushInfoLeaf (.ofCustomInfo { stx := ← getRef, value := .mk (Offered.mk checked.text) })
  let footer := String.join ((notes checked).toList.map (s!"\nNote: {·}"))
  suggest keyword checked.text (footer := footer)

/-- The time limit of one call. -/
public syntax limit := atomic(" (" &"seconds") " := " (scientific <|> num) ")"

def secondsOf (limit? : Option Syntax) : CoreM (Float × String) := do
  let default := daps.hammer.seconds.get (← getOptions)
  let some number := limit?.map (·[3]) | return (default.toFloat, toString default)
  let seconds := match number.isScientificLit? with
    | some (mantissa, isNegative, exponent) => Float.ofScientific mantissa isNegative exponent
    | none => number.toNat.toFloat
  return (seconds, number[0].getAtomVal)

/--
`daps_hammer` closes the goal with many tactics on DAPS's premises and with the proofs of similar
theorems. "Try this" then offers a short, checked proof that needs no DAPS.

* `daps_hammer [foo, h 1]` tries these before all other premises.
* `daps_hammer only [foo]` selects no others.
* `daps_hammer (seconds := 30)` changes the limit of 5 s.
-/
syntax (name := dapsHammer) "daps_hammer" (limit)? (&" only")? (" [" withoutPosition(term,*) "]")? :
  tactic

elab_rules : tactic
  | `(tactic| daps_hammer%$keyword $[$limit?]? $[only%$only?]? $[[$terms?,*]]?) =>
    withMainContext do
    let (seconds, shownSeconds) ← secondsOf (limit?.map (·.raw))
    unless 0 < seconds && seconds ≤ 86400 do
      throwError "daps_hammer's limit must be above 0 seconds and at most a day, not {shownSeconds}"
    let given ← (terms?.elim #[] (·.getElems)).mapM (givenFact ·)
    let milliseconds := (1000 * seconds).toUInt64.toNat
    let settings := { Settings.ofOptions (← getOptions) with
      milliseconds, given, selects := only?.isNone }
    let result ← hammer settings (← getUnsolvedGoals)
    let some checked := result.checked?
      | let names := (result.facts.take 8).toList.map fun fact =>
          if fact.name.isAnonymous then m!"{fact.text}" else .ofLazyM (showName fact.name)
        throwError failure result shownSeconds names
    offer keyword checked

/--
`daps_hammer_tactic my_tactic` has `daps_hammer` try that tactic on every goal. The word `premises`
in it stands for the selected lemmas, as in `daps_hammer_tactic my_simp [premises]`. It can be
`local` or `scoped`.
-/
elab kind:Parser.Term.attrKind "daps_hammer_tactic " tactic:tactic : command => do
  let some text := tactic.raw.getSubstring? false false | throwError "write the tactic out"
  let parts := match tactic.raw.find? (·.getId == `premises) >>= (·.getRange?) with
    | some { start, stop } => [{ text with stopPos := start }, { text with startPos := stop }]
    | none => [text]
  if text.toString.contains "daps_hammer" || text.toString.contains "daps_prove" then
    throwError "the hammer cannot be its own tactic"
  registered.add (parts.map (·.toString)) (← liftMacroM (toAttributeKind kind))

end Daps.Hammer
