module

public meta import DapsTools.Task
public meta import Daps.Select.Query
meta import Lean.Elab.SyntheticMVars
meta import Lean.Meta.Tactic.Intro

/-! Ranks premises for statements that arrive as text: `daps select` and `daps.Client.select`. -/

meta section

namespace Daps
open Lean Meta Elab

structure SelectTask where
  statements : Array String
  imports : Array String
  count : Nat
  hint : Option String
  deriving FromJson

def elabGoal (statement : String) : TermElabM MVarId := do
  let stx ← ofExcept (Parser.runParserCategory (← getEnv) `term statement "statement")
  let type ← Term.withoutErrToSorry <| Term.withSynthesize <| Term.elabType stx
  return (← (← mkFreshExprMVar (← instantiateMVars type)).mvarId!.intros).2

def selectFor (task : SelectTask) (statement : String) : TermElabM Json := do
  let imports :=
    (#["Init"] ++ task.imports).map fun module => ({ module := module.toName } : Import)
  let config := { maxSuggestions := task.count, hint := task.hint }
  match ← query (← elabGoal statement) config imports with
  | .error failure => throwError failure.explain
  | .ok ranking => toJson <$> ranking.premises.mapM fun premise => do
    let witness := premise.witness?.elim "" (s!" `{privateToUserName ·}`")
    return json% {
      name: $(premise.name), score: $(premise.score), reason: $(premise.reason ++ witness),
      statement: $((← ppExpr (← getConstVal premise.name).type).pretty 100000),
      module: $(← findModuleOf? premise.name) }

/-- Answers a `SelectTask`. -/
elab "#daps_select_task" : command => withTask SelectTask fun task =>
  return toJson (← task.statements.mapM (Command.liftTermElabM <| selectFor task ·))

end Daps
