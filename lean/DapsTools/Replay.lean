module

public meta import DapsTools.Task
public meta import DapsTools.Frontend
public meta import Daps.Extract.Steps
public meta import Daps.Select.Query
public meta import Lean.LibrarySuggestions.MePo

/-!
Asks selectors about a file's theorems for `daps eval`: about a statement or about steps of its
proof, but always in the state before the theorem's command.
-/

meta section

namespace Daps
open Lean Meta Elab LibrarySuggestions

structure ReplayGoal where
  name : String
  /-- Which step of the proof, if not the statement. -/
  step : Option Nat
  selectors : Array String
  deriving FromJson

structure ReplayTask where
  source : String
  goals : Array ReplayGoal
  count : Nat
  definitions : Bool
  deriving FromJson

def selectorNamed (definitions : Bool) : String → Selector
  | "core" => coreSelector
  | "mepo" => mepoSelector (useRarity := true)
  -- Not `Daps.selector`: its fallback would pass core's answer off as ours.
  | _ => fun goal config => do
    match ← query goal config definitions with
    | .ok ranking => return ranking.premises.map fun { name, score, .. } => { name, score }
    | .error failure => throwError failure.explain

def ask (task : ReplayTask) (selector : String) (goal : MVarId) : MetaM Json := do
  let select := selectorNamed task.definitions selector goal { maxSuggestions := task.count }
  let started ← IO.monoNanosNow
  let (suggestions, error) ← tryCatchRuntimeEx (return (← withCurrHeartbeats select, none))
    fun exception => return (#[], some (← exception.toMessageData.toString))
  let milliseconds := ((← IO.monoNanosNow) - started).toFloat / 1e6
  return json% {
    names: $(suggestions.map (·.name.toString)), scores: $(suggestions.map (·.score)),
    milliseconds: $milliseconds, error: $error }

def askAbout (task : ReplayTask) (reached : Reached) : IO (Array Json) := do
  let steps := Thunk.mk fun _ => stepsOf reached.command reached.trees
  let mut results := #[]
  for goal in task.goals, index in [:task.goals.size] do
    unless goal.name == reached.name.toString do continue
    -- Such a statement has no earlier state.
    if !reached.isStatable then
      results := results.push (json% { goal: $index, answers: null })
      continue
    let answers ← goal.selectors.mapM fun selector => reached.run do
      let some step := goal.step | ask task selector (← introduced reached.type)
      let some { info, .. } := steps.get[step]? | throwError "{goal.name} has no step {step}"
      withMCtx info.mctxBefore <| info.goalsBefore.head!.withContext do
        ask task selector info.goalsBefore.head!
    results := results.push (json% { goal: $index, answers: $answers })
  return results

/-- Answers a `ReplayTask`. -/
elab "#daps_replay_task" : command => withTask ReplayTask fun task => do
  let names := NameSet.ofArray (task.goals.map (·.name.toName))
  return .arr (← replayFile task.source names.toArray (askAbout task)).flatten

end Daps
