module

public meta import DapsTools.Task
public meta import Daps.Extract.Lemma
public meta import Daps.Extract.Live
public meta import Lean.Meta.ForEachExpr
public meta import Lean.Meta.PPGoal
public meta import Lean.Meta.Sorry

/-! Reads the goals at `sorry`s from compiled proofs, which spares `daps check` a replay. -/

meta section

namespace Daps
open Lean Meta

structure GapsTask where
  /-- Declarations, each with its constants that have a `sorry`. -/
  declarations : Array (String × Array String)
  /-- Premises to print. -/
  premises : Array String
  deriving FromJson

def describeGap (gap : Expr) (place : Position) : MetaM Json := do
  let target ← Core.betaReduce (← inferType gap)
  let goal := (← mkFreshExprMVar target).mvarId!
  let term? ← if ← isProp target then some <$> Extract.describeGoal goal else pure none
  return json% {
    line: $(place.line), column: $(place.column), goal: $((← ppGoal goal).pretty 100),
    term: $(term?.map bytesAsText) }

def gapsIn (name : Name) : MetaM (Array Json) := do
  let some info := (← getEnv).find? name | return #[]
  let found ← IO.mkRef #[]
  for term in (info.value? (allowOpaque := true)).toList ++ [info.type] do
    forEachExpr' term fun part => do
      if let some { module? := some { range, .. } } := isLabeledSorry? part then
        let gap := part.getBoundedAppFn (part.getAppNumArgs - 3)
        found.modify (·.push (← describeGap gap range.pos))
      return part.hasSorry
  found.get

/-- Answers `GapsTask`s. This file must import the declarations' modules. -/
elab "#daps_gaps_task" : command => withTask GapsTask fun task => Elab.Command.liftTermElabM do
  let declarations ← task.declarations.mapM fun (owner, constants) => withCurrHeartbeats do
    return json% {
      id: $(bytesAsText (Extract.nameId owner.toName)),
      gaps: $(← constants.flatMapM (gapsIn ·.toName)) }
  let premises ← task.premises.mapM fun text => withCurrHeartbeats do
    let { name, type, .. } ← getConstVal text.toName
    return toJson #[(privateToUserName name).toString, (← ppExpr type).pretty 100000,
      ((← findModuleOf? name).getD .anonymous).toString]
  return json% { declarations: $declarations, premises: $premises }

end Daps
