module

public import Daps.Editor.Hole
public import Daps.Select.Details
import Daps.Hammer.Run
import DapsTools.Goals

/-! What `daps.Client` gets to know about a goal, as JSON. -/

public section

namespace Daps
open Lean Meta Elab Hammer

/-- How to select. -/
structure SelectOptions where
  /-- How many premises. -/
  count : Nat
  /-- Words to favour. -/
  hint : Option String := none
  /-- Whether to rank definitions too. -/
  definitions : Bool := false
  /-- Printing costs more than ranking. -/
  statements : Bool := true
  deriving FromJson

/-- Statements that are printed already, for goals that share their environment. -/
abbrev Printed := IO.Ref (Std.HashMap Name String)

/-- A goal's premises, each as the fields of `daps.Premise`. -/
def premisesOf (goal : MVarId) (options : SelectOptions) (printed : Printed) : MetaM Json := do
  let config := { maxSuggestions := options.count, hint := options.hint }
  let ranking ← Lean.ofExcept <| (← query goal config options.definitions).mapError (·.explain)
  let env ← getEnv
  let statementOf (name : Name) : MetaM String := do
    if let some text := (← printed.get)[name]? then return text
    let text := (← printStatement name).fmt.pretty 100000
    printed.modify (·.insert name text)
    return text
  Json.arr <$> ranking.premises.mapM fun premise => do
    let statement ← if options.statements then statementOf premise.name else pure ""
    let module := (env.getModuleIdxFor? premise.name).elim env.mainModule
      (env.header.modules[·.toNat]!.module)
    return .arr #[toJson (privateToUserName premise.name), toJson premise.score, statement,
      toJson module, premise.why]

/-- The goal as the infoview prints it. -/
def printGoal (goal : MVarId) : MetaM String := return (← ppGoal goal).pretty 100

/-- The hammer's settings with this limit. -/
def settingsFor (milliseconds : Nat) : CoreM Settings :=
  return { Settings.ofOptions (← getOptions) with milliseconds }

private def verdict (goal : String) (outcome : Except String Checked) : Json :=
  match outcome with
  | .ok checked => json% { goal: $goal, proof: $(checked.text), notes: $(notes checked), error: null }
  | .error error => json% { goal: $goal, proof: null, notes: [], error: $error }

/-- The hammer's proof or its failure, as the fields of `daps.Verdict`. -/
def hammerVerdict (milliseconds : Nat) (goals : List MVarId) : TermElabM Json := do
  let goal ← printGoal goals.head!
  let result ← hammer (← settingsFor milliseconds) goals
  let best := ", ".intercalate ((result.facts.take 8).toList.map (·.text))
  let failure := s!"no proof was found. That does not mean that the goal is false. \
    Best premises: {best}"
  return verdict goal (result.checked?.elim (.error failure) .ok)

/-- What Lean says of some tactics as a proof, within the limit. -/
def checkVerdict (proof : String) (milliseconds : Nat) (goals : List MVarId) : TermElabM Json := do
  let goal ← printGoal goals.head!
  let outcome ← IO.mkRef (.error s!"the check took more than {milliseconds} ms")
  let attempt : TermElabM Checked := do
    screen (← parseOrFail Parser.Tactic.tacticSeq.fn proof)
    check proof goals (allowsDeprecated := true)
  discard <| runUntil ((← IO.monoMsNow) + milliseconds) [do
    outcome.set <| ← tryCatchRuntimeEx (Except.ok <$> withCurrHeartbeats attempt) fun error =>
      if error.isInterrupt then throw error else Except.error <$> error.toMessageData.toString]
  return verdict goal (← outcome.get)

end Daps
