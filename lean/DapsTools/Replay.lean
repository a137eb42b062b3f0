module

public meta import DapsTools.Task
public meta import Daps.Select.Query
public meta import Lean.Elab.Frontend
public meta import Lean.LibrarySuggestions.MePo

/-!
Replays a source file for `daps eval`. Each selector is asked about a theorem's statement in the
state before that theorem's command, so nothing that comes later can leak.
-/

meta section

namespace Daps
open Lean Meta Elab LibrarySuggestions

structure ReplayGoal where
  name : String
  selectors : Array String
  deriving FromJson

structure ReplayTask where
  source : String
  goals : Array ReplayGoal
  count : Nat
  deriving FromJson

def selectorNamed : String → Selector
  | "core" => coreSelector
  | "mepo" => mepoSelector (useRarity := true)
  -- Not `Daps.selector`: its fallback would pass core's answer off as ours.
  | _ => fun goal config => do
    let imports := (← getEnv).header.imports.filter (·.module != `DapsTools.Replay)
    match ← query goal config imports with
    | .ok ranking => return ranking.premises.map fun { name, score, .. } => { name, score }
    | .error failure => throwError failure.explain

def ask (selector : String) (statement : Expr) (count : Nat) : MetaM Json := do
  let (_, goal) ← (← mkFreshExprMVar statement).mvarId!.intros
  let started ← IO.monoNanosNow
  let (suggestions, error) ← tryCatchRuntimeEx
    (return (← withCurrHeartbeats (selectorNamed selector goal { maxSuggestions := count }), none))
    fun exception => return (#[], some (← exception.toMessageData.toString))
  let milliseconds := ((← IO.monoNanosNow) - started).toFloat / 1e6
  return json% {
    names: $(suggestions.map (·.name.toString)), scores: $(suggestions.map (·.score)),
    milliseconds: $milliseconds, error: $error }

def replay (task : ReplayTask) (start : Command.State) : IO Json := do
  let inputCtx := Parser.mkInputContext (← IO.FS.readFile task.source) task.source
  let (_, parserState, _) ← Parser.parseHeader inputCtx
  let state ← IO.mkRef
    { commandState := start, parserState, cmdPos := parserState.pos : Frontend.State }
  let mut waiting := task.goals.map fun goal => (goal.name.toName, goal.selectors)
  let mut answers := #[]
  -- A statement may mention a by-product of its own command, and then has no earlier state.
  let mut unstatable := #[]
  while !waiting.isEmpty do
    let before ← state.get
    let atEnd ← Frontend.processCommand { inputCtx } state
    let env := (← state.get).commandState.env.setExporting false
    let (declared, rest) := waiting.partition (env.contains ·.1)
    waiting := rest
    for (name, selectors) in declared do
      let some { type, .. } := env.findConstVal? name | continue
      unless type.getUsedConstants.all (before.commandState.env.setExporting false).contains do
        unstatable := unstatable.push name.toString
        continue
      for selector in selectors do
        let run := Frontend.runCommandElabM (Command.liftTermElabM (ask selector type task.count))
        let answer ← run { inputCtx } (← IO.mkRef before)
        answers := answers.push
          (answer.mergeObj (json% { goal: $(name.toString), selector: $selector }))
    if atEnd then break
  return json% { answers: $answers, unstatable: $unstatable }

/-- Answers a `ReplayTask`. This file must have the imports, name and options of the source. -/
elab "#daps_replay_task" : command => withTask ReplayTask fun task => do
  let options := Elab.async.set (← getOptions) false
  replay task (Command.mkState (← getEnv) {} options)

end Daps
