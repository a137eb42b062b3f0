/-! The body of the files that `speed.py` generates. It follows their imports, `Daps` among them. -/

open Lean Meta Elab Command

/-- Declares copies of library theorems, proofs included, as lemmas of this file. -/
elab "#copy_theorems" names:str* : command => liftCoreM do
  for name in names, index in [:names.size] do
    let .thmInfo info ← getConstInfo name.getString.toName | throwError "{name} is no theorem"
    let name := Name.mkSimple s!"copy_{index}"
    withOptions (debug.skipKernelTC.set · true) <|
      addDecl (.thmDecl { info with name, all := [name] })

/-- Times the selection for a library theorem's statement, from inside a tactic. -/
elab "time_select" name:str : tactic => do
  let (_, goal) ← (← mkFreshExprMVar (← getConstVal name.getString.toName).type).mvarId!.intros
  let started ← IO.monoNanosNow
  match ← Daps.query goal { maxSuggestions := 32 } with
  | .error failure => throwError failure.explain
  | .ok { progress? := some progress, .. } => throwError progress
  | .ok { premises, .. } =>
    let milliseconds := ((← IO.monoNanosNow) - started).toFloat / 1e6
    logInfo (json% { milliseconds: $milliseconds, names: $(premises.map (·.name)) }).compress
