module

public import Daps.Hammer.Tactic
public meta import Daps.Prove.Deep
public meta import Daps.Prove.Main
public meta import Daps.Prove.Progress

/-! The `daps_prove` tactic. -/

meta section

namespace Daps.Prove
open Lean Meta Elab Tactic Hammer

/-- A part of the approach, such as `(seconds := 30)`. The server knows which there are. -/
public syntax setting := atomic(" (" ident " := ") (scientific <|> num <|> ident) ")"

def valueOf (stx : Syntax) : Json :=
  if let some (mantissa, isNegative, exponent) := stx.isScientificLit? then
    toJson (Float.ofScientific mantissa isNegative exponent)
  else if let some number := stx.isNatLit? then toJson number
  else match stx.getId.eraseMacroScopes with
    | `true => true
    | `false => false
    | word => word.toString

/--
`daps_prove` closes the goal with the hammer, with the tactics of similar proof states, and with
your language model if you have set one. "Try this" then offers the checked proof.

* `daps_prove (seconds := 120) (calls := 8) (tokens := 50000)` sets the budget.
* `daps_prove (strategy := sketch)` takes one strategy: `recall`, `whole`, `steps`, `sketch`,
  `lemma` or `thoughts`. By default it goes from the cheap to the dear.
* `daps_prove (premises := false) (context := false)` keeps lemmas or the file out of the prompts.
* `daps_prove [foo] "Induct on n, …"` gives it lemmas, and an informal proof to follow.
-/
syntax (name := dapsProve) "daps_prove" setting* (" [" withoutPosition(term,*) "]")?
  (ppSpace colGt str)? : tactic

/-- With no server there is no model and no memory of proofs, but the search still runs. -/
def alone (approach : Json) (settings : Settings) (goals : List MVarId) : TermElabM Outcome := do
  let seconds := (approach.getObjValAs? Float "seconds").toOption.getD 0
  let result ← deeply { settings with milliseconds := (1000 * seconds).toUInt64.toNat } goals
  return { record := json% { error: "no proof was found" }, checked? := result.checked? }

@[tactic dapsProve, incremental]
public def evalProve : Tactic := fun stx => withMainContext do
  let `(tactic| daps_prove%$keyword $settings* $[[$terms?,*]]? $[$draft?]?) := stx
    | throwUnsupportedSyntax
  let approach := Json.mkObj <|
    [("seconds", toJson (daps.prove.seconds.get (← getOptions))),
      ("draft", toJson (draft?.elim "" (·.getString)))] ++
    settings.toList.map fun one => (one.raw[1].getId.eraseMacroScopes.toString, valueOf one.raw[3])
  let outcome ← withProgress keyword fun report => do
    let given ← (terms?.elim #[] (·.getElems)).mapM (givenFact ·)
    let (settings, goals) := ({ Settings.ofOptions (← getOptions) with given }, ← getUnsolvedGoals)
    let wishes := json% { approach: $approach }
    match ← (prove wishes settings goals (report s!"daps_prove: {·}")).run with
    | .ok outcome => pure outcome
    | .error _ => alone approach settings goals
  if let some checked := outcome.checked? then return ← offer keyword checked
  if let some sketch := outcome.text? "sketch" then
    suggest keyword sketch
      (header := "Unfinished: this sketch is no proof until its gaps are closed.")
  throwError "daps_prove: {(outcome.text? "error").getD ""}"

end Daps.Prove
