module

public meta import DapsTools.Task
public meta import DapsTools.Frontend
public meta import Daps.Select.Query
meta import Lean.Elab.SyntheticMVars

/-! Ranks premises for goals that arrive as text: `daps select` and `daps.Client.select`. -/

meta section

namespace Daps
open Lean Meta Elab

structure GoalText where
  statement : String
  /-- Whether Lean printed it. It cannot read all that it prints, and such parts are left out. -/
  isPrinted : Bool
  deriving FromJson

structure SelectTask where
  /-- `none` stands for the statement of `before`. -/
  goals : Array (Option GoalText)
  count : Nat
  hint : Option String
  definitions : Bool
  /-- A theorem of the file `source`, in the state before which the goals are asked. -/
  before : Option String
  source : Option String
  deriving FromJson

def elabStatement (goal : GoalText) : TermElabM Expr := do
  let stx ← ofExcept (Parser.runParserCategory (← getEnv) `term goal.statement "statement")
  let elaborate := Term.withSynthesize (Term.elabType stx)
  instantiateMVars <| ← if goal.isPrinted then elaborate else Term.withoutErrToSorry elaborate

def selectFor (task : SelectTask) (statement : Expr) : MetaM Json := do
  let config := { maxSuggestions := task.count, hint := task.hint }
  match ← query (← introduced statement) config task.definitions (← importsWithoutTools) with
  | .error failure => throwError failure.explain
  | .ok ranking => toJson <$> ranking.premises.mapM fun premise => do
    let witness := premise.witness?.elim "" (s!" `{privateToUserName ·}`")
    return json% {
      name: $(premise.name), score: $(premise.score), reason: $(premise.reason ++ witness),
      statement: $((← ppExpr (← getConstVal premise.name).type).pretty 100000),
      module: $((← findModuleOf? premise.name).getD (← getMainModule)) }

def selectAll (task : SelectTask) (own : Expr) : MetaM Json :=
  toJson <$> task.goals.mapM fun goal? => withCurrHeartbeats do
    selectFor task (← goal?.elim (pure own) (elabStatement · |>.run'))

/-- Answers a `SelectTask`. -/
elab "#daps_select_task" : command => withTask SelectTask fun task => do
  let (some source, some name) := (task.source, task.before)
    | Command.liftTermElabM (selectAll task (mkConst ``True))
  let #[answer] ← replayFile source #[name.toName] fun reached =>
      reached.run (selectAll task reached.type)
    | throwError "{source} does not declare {name}"
  return answer

end Daps
