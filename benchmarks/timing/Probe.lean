/-! What the timed files import, after the project and `Daps`. Goals are theorems' statements. -/

open Lean Meta Elab Command

/-- Declares copies of library theorems, proofs included, as lemmas of this file. -/
elab "#copy_theorems" names:str* : command => liftCoreM do
  for name in names do
    let .thmInfo info ← getConstInfo name.getString.toName | throwError "{name} is no theorem"
    let name := `copy ++ info.name
    withOptions (debug.skipKernelTC.set · true) <|
      addDecl (.thmDecl { info with name, all := [name] })

/-- The first theorem's statement, with those of the others as hypotheses. -/
def goalOf (names : Array StrLit) : MetaM MVarId := do
  let types ← names.mapM fun name => return (← getConstVal name.getString.toName).type
  let statement := (types.drop 1).foldr (mkForall `h .default) types[0]!
  return (← (← mkFreshExprMVar statement).mvarId!.intros).2

def timed {m} [Monad m] [MonadLiftT BaseIO m] (action : m (Array Name)) : m Json := do
  let started ← IO.monoNanosNow
  let names ← action
  let milliseconds := ((← IO.monoNanosNow) - started).toFloat / 1e6
  return json% { milliseconds: $milliseconds, names: $names }

/-- Unlike the registered selector, this fails where that would fall back on core's. -/
def premises (goal : MVarId) : MetaM (Array Name) := do
  match ← Daps.query goal { maxSuggestions := 32 } with
  | .error failure => throwError failure.explain
  | .ok { progress? := some progress, .. } => throwError progress
  | .ok { premises, .. } => return premises.map (·.name)

elab "time_select" names:str+ : tactic => do
  logInfo (← timed (premises (← goalOf names))).compress

elab "time_core" names:str+ : tactic => do
  let goal ← goalOf names
  let ask := (·.map (·.name)) <$> Daps.coreSelector goal { maxSuggestions := 32 }
  logInfo (← timed ask).compress

/-- Times a tactic, and the printing of what it says. -/
elab "time_tactic" "(" tactic:tactic ")" names:str+ : tactic => do
  let (goal, saved) := (← goalOf names, ← Tactic.saveState)
  let answer ← timed do
    discard <| Tactic.run goal (Tactic.evalTactic tactic)
    for message in (← Core.getMessageLog).toArray do
      let text ← message.data.toString
      if text.startsWith "daps:" then throwError text
    return #[]
  let isClosed := !(← instantiateMVars (.mvar goal)).hasExprMVar
  saved.restore
  logInfo (answer.setObjVal! "is_closed" isClosed).compress

partial def awaitFile (name : String) : IO Unit := do
  unless ← System.FilePath.pathExists name do IO.sleep 250; awaitFile name

/-- Asks together with the other processes, and then alone. Files say whose turn it is. -/
elab "#join_crowd" number:num names:str* : command => liftTermElabM do
  let (number, goals) := (number.getNat, ← names.mapM (goalOf #[·]))
  discard <| premises goals[0]!
  IO.FS.writeFile s!"ready-{number}" ""
  awaitFile "start"
  let started ← IO.monoMsNow
  let together ← goals.mapM (premises ·)
  let ended ← IO.monoMsNow
  IO.FS.writeFile s!"done-{number}" ""
  awaitFile s!"turn-{number}"
  let alone ← goals.mapM (premises ·)
  IO.FS.writeFile s!"turn-{number + 1}" ""
  let right := (together.zip alone).countP fun (one, other) => one == other && one.size == 32
  logInfo (json% { started: $started, ended: $ended, right: $right }).compress
