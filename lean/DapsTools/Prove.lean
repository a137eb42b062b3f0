module

public meta import DapsTools.Task
public meta import DapsTools.Frontend
public meta import Daps.Hammer.Run
public import Daps.Prove.Tactic
public import DapsTools.Measure
meta import Lean.AddDecl
meta import Lean.Util.CollectAxioms

/-!
Gives provers a file's theorems for `daps eval --prove`, each in the state before its command.
Lean's own tactics get Lean's own selector, whatever the file imports.
-/

meta section

namespace Daps
open Lean Meta Elab Hammer

structure ProveGoal where
  name : String
  tactics : Array String
  /-- A file that states this theorem alone, for a task with no `source`. -/
  source : Option String
  deriving FromJson

structure ProveTask where
  source : Option String
  goals : Array ProveGoal
  milliseconds : Nat
  /-- Run once beforehand, since some tactics index the imports at their first call. -/
  warmUp : Array String
  deriving FromJson

/-- Whether `proof` rests on no `sorry` and on no new axiom. It fails if the kernel refuses it. -/
def checkProof (reached : Reached) (proof : Expr) : MetaM Bool := do
  let value ← instantiateMVars proof
  let value := value.replaceLevel fun level => if level.isMVar then some .zero else none
  let levelParams := (collectLevelParams (collectLevelParams {} reached.type) value).params.toList
  addDecl (.thmDecl { name := reached.name, levelParams, type := reached.type, value })
  return (← collectAxioms reached.name).all fun name =>
    name != ``sorryAx && reached.before.commandState.env.contains name

/-- In the form that can be registered. -/
public def rivalSelector : LibrarySuggestions.Selector := coreSelector

/-- What a tactic did with a theorem. -/
structure Outcome where
  milliseconds : Float
  /-- Whether the file imports the tactic. -/
  available : Bool := true
  /-- What `checkProof` said. -/
  checked? : Option Bool := none
  /-- The texts that it offered in its own place. -/
  suggestions : Array String := #[]

/-- Runs a tactic as if the file ended with it, and so without the theorem's own proof. -/
def attempt (reached : Reached) (milliseconds : Nat) (tactic : String) : IO Outcome := do
  let above := String.Pos.Raw.extract reached.input.fileMap.source 0 reached.before.parserState.pos
    ++ "\nexample := by\n  "
  let text := above ++ tactic
  -- A prover gets the goal alone, and not what a blueprint plans for its theorem.
  reached.run <| withOptions (daps.blueprint.set · false) <|
      Term.TermElabM.run' <| Term.withDeclName reached.name do
    let some tactics ← parseTactics text above.rawEndPos
      | return { milliseconds := 0, available := false }
    modifyEnv (LibrarySuggestions.librarySuggestionsExt.addEntry · ``rivalSelector)
    let levels := (collectLevelParams {} reached.type).params.toList
    let proof ← mkFreshExprSyntheticOpaqueMVar reached.type
    let (_, goal) ← proof.mvarId!.introNP (getIntrosSize reached.type)
    let (token, returned) := (← IO.CancelToken.new, ← IO.mkRef none)
    let fileMap := text.toFileMap
    let started ← IO.monoNanosNow
    let elapsed : BaseIO Float := return ((← IO.monoNanosNow) - started).toFloat / 1e6
    let task ← withTheReader Core.Context ({ · with fileMap }) <| spawn token do
      enableInfoTree
      let remaining? ← within 200000 <| withSaveInfoContext <| Term.withLevelNames levels <|
        runTactics tactics [goal]
      let milliseconds ← elapsed
      returned.set (some milliseconds)
      if remaining?.isNone then return { milliseconds : Outcome }
      let suggestions := (suggestedEdits (← getInfoTrees).toArray).map (·.newText)
      return { milliseconds, suggestions, checked? := ← within 200000 (checkProof reached proof) }
    let inTime ← waitUntil (return (← returned.get).isSome) milliseconds
    unless inTime do token.set
    -- What is left running would take the next prover's cores.
    let ended ← waitUntil (IO.hasFinished task) 20000
    token.set
    if inTime && ended then
      if let .ok outcome ← IO.wait task then return outcome
    return { milliseconds := (← returned.get).getD (← elapsed) }

/-- Every prover may return this late. -/
def graceMilliseconds : Nat := 200

def contest (task : ProveTask) (reached : Reached) (tactic : String) : IO Json := do
  let outcome ← attempt reached (task.milliseconds + graceMilliseconds) tactic
  let pasted? ← outcome.suggestions.findSomeM? fun text =>
    return (← attempt reached (4 * task.milliseconds) text).checked?.map (text, ·)
  return json% {
    milliseconds: $(outcome.milliseconds), available: $(outcome.available),
    proved: $(outcome.checked?.any id || pasted?.any (·.2)),
    proof: $(pasted?.map (·.1) <|> outcome.suggestions[0]?),
    pastes: $(outcome.suggestions.isEmpty || pasted?.isSome) }

/-- Answers a `ProveTask`. -/
elab "#daps_prove_task" : command => withTask ProveTask fun task => do
  let isCold ← IO.mkRef true
  let files := task.source.elim (task.goals.map fun goal => (goal.source.getD "", #[goal]))
    fun source => #[(source, task.goals)]
  let results ← files.flatMapM fun (source, goals) =>
    replayFile source (goals.map (·.name.toName)) fun reached => do
      let name := reached.name.toString
      unless reached.isStatable && !reached.type.hasSorry do
        return json% { name: $name, outcomes: null }
      if ← isCold.swap false then
        let type := mkNatEq (mkNatAdd (mkNatLit 0) (.bvar 0)) (.bvar 0)
        let type := mkForall `n .default (mkConst ``Nat) type
        for tactic in task.warmUp do discard <| attempt { reached with type } 120000 tactic
      let tactics := (goals.find? (·.name == name)).elim #[] (·.tactics)
      return json% { name: $name, outcomes: $(← tactics.mapM (contest task reached)) }
  return .arr results

end Daps
