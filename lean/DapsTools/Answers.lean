module

public import Daps.Editor.Closing
public import Daps.Select.Details
import Daps.Hammer.Run
import Daps.Prove.Main
import Daps.Prove.Screen
import Daps.Prove.Showing

/-! What `daps.Client` gets to know about a goal, as JSON. -/

public section

namespace Daps
open Lean Meta Elab Hammer Prove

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

private def moduleOf (env : Environment) (name : Name) : Name :=
  (env.getModuleIdxFor? name).elim env.mainModule (env.header.modules[·.toNat]!.module)

/-- On all cores, since printing an answer takes several times as long as ranking it. -/
def Printed.statementsOf (printed : Printed) (names : Array Name) : CoreM (Array String) := do
  let print ← Core.wrapAsync (cancelTk? := none) fun name =>
    return (← (printStatement name).run').fmt.pretty 100000
  let known ← printed.get
  let tasks ← names.mapM fun name =>
    (known[name]?.elim (print name).asTask (pure <| .pure <| .ok ·) : BaseIO _)
  let texts ← tasks.mapM fun task => do MonadExcept.ofExcept (← IO.wait task)
  printed.modify (·.insertMany (names.zip texts))
  return texts

/-- A goal's premises, each as the fields of `daps.Premise`. -/
def premisesOf (goal : MVarId) (options : SelectOptions) (printed : Printed) : MetaM Json := do
  let config := { maxSuggestions := options.count, hint := options.hint }
  let ranking ← Lean.ofExcept <| (← query goal config options.definitions).mapError (·.explain)
  let env ← getEnv
  let statements ← if options.statements then printed.statementsOf (ranking.premises.map (·.name))
    else pure (ranking.premises.map fun _ => "")
  return .arr <| ranking.premises.zipWith (bs := statements) fun premise statement =>
    .arr #[toJson (privateToUserName premise.name), toJson premise.score, .str statement,
      toJson (moduleOf env premise.name), premise.why]

/-- A search's hits, each as the fields of `daps.Hit`. -/
def hitsOf (search : Search) (printed : Printed) : MetaM Json := do
  let found ← Lean.ofExcept <| (← querySearch search).mapError (·.explain)
  let statements ← printed.statementsOf (found.hits.map (·.name))
  let hits ← found.hits.zipWithM (bs := statements) fun { name, score, reason, .. } statement => do
    return Json.arr #[toJson (privateToUserName name), toJson score, .str statement,
      ← docstringOf name, toJson (moduleOf (← getEnv) name), reason]
  return json% { hits: $hits, lack: $(found.lack?), progress: $(found.progress?) }

/-- The theorem that a pasted statement restates, where the project has that already. -/
private def restated (name? : Option String) (goal : MVarId) : MetaM NameSet := do
  let some name := name?.map (·.toName) | return {}
  let ranking := (← query goal { maxSuggestions := 64 }).toOption.getD {}
  let statement ← mkForallFVars (← getLCtx).getFVars (← goal.getType)
  let env ← getEnv
  let isSame (other : Name) : MetaM Bool := withoutModifyingState do
    if other == name || !name.isSuffixOf other then return other == name && env.contains name
    isDefEq (← inferType (← mkConstWithFreshMVarLevels other)) statement
  .ofArray <$> ((ranking.premises.map (·.name)).push name).filterM isSame

private def verdict (goal : String) : Except String (String × Array String) → Json
  | .ok (proof, notes) => json% { goal: $goal, proof: $proof, notes: $notes, error: null }
  | .error error => json% { goal: $goal, proof: null, notes: [], error: $error }

/-- The hammer's proof for all of `spots` or its failure, as the fields of `daps.Verdict`. -/
def hammerVerdict (spots : Array Editor.Spot) (name? : Option String) (milliseconds : Nat) :
    IO Json := do
  let (goal, best) := (← IO.mkRef "", ← IO.mkRef #[])
  let closing? ← Editor.closeAll spots fun goals => do
    goal.set (← printGoal goals.head!)
    let barred ← restated name? goals.head!
    let result ← hammer { Settings.ofOptions (← getOptions) with milliseconds, barred } goals
    best.set ((result.facts.filter (!barred.contains ·.name)).take 8)
    return result.checked?
  let failure := s!"no proof was found. That does not mean that the goal is false. \
    Best premises: {", ".intercalate ((← best.get).toList.map (·.text))}"
  return verdict (← goal.get) <|
    closing?.elim (.error failure) fun { tactics, notes, .. } => .ok (tactics, notes)

/-- The record of `daps_prove` on `spots`, with the proof for all of them. -/
def proverRecord (spots : Array Editor.Spot) (name? : Option String) (wishes : Json) : IO Json := do
  let record ← IO.mkRef Json.null
  let closing? ← Editor.closeAll spots fun goals => do
    let barred ← restated name? goals.head!
    proveOnRecord record wishes { Settings.ofOptions (← getOptions) with barred } goals
  let record ← record.get
  if closing?.isNone && !(record.getObjValD "proof").isNull then
    return record.mergeObj <| json% {
      proof: null, found_by: null, error: "what was found does not hold in place of this `sorry`" }
  return record.setObjValAs! "proof" (closing?.map (·.tactics))

/-- What Lean says of some tactics as a proof, within the limit. -/
def checkVerdict (proof : String) (name? : Option String) (milliseconds : Nat)
    (goals : List MVarId) : TermElabM Json := do
  let (goal, barred) := (← printGoal goals.head!, ← restated name? goals.head!)
  let outcome ← IO.mkRef (.error s!"the check took more than {milliseconds} ms")
  let attempt : TermElabM (String × Array String) := do
    discard (parseScreened Parser.Tactic.tacticSeq.fn proof)
    return (proof, notes (← check proof goals (allowsDeprecated := true) barred))
  discard <| runUntil ((← IO.monoMsNow) + milliseconds) [do
    outcome.set <| ← tryCatchRuntimeEx (Except.ok <$> withCurrHeartbeats attempt) fun error =>
      if error.isInterrupt then throw error else Except.error <$> error.toMessageData.toString]
  return verdict goal (← outcome.get)

end Daps
