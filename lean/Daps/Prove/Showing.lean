module

public import Daps.Select.Details
public import Lean.Data.Json.Elab
import Daps.Hammer.Run
import Lean.Meta.PPGoal

/-! What a model is shown of goals and lemmas. -/

public section

namespace Daps.Prove
open Lean Meta Hammer

/-- The goal as the infoview prints it. -/
def printGoal (goal : MVarId) : MetaM String := return (← ppGoal goal).pretty 100

private def shownLocals : MetaM (List LocalDecl) :=
  return (← getLCtx).decls.toList.filterMap (·.filter (!·.isImplementationDetail))

/-- What follows a theorem's name, if the goal were one. Trained provers expect that form. -/
def signatureOf (goal : MVarId) : MetaM String := goal.withContext do
  let instances ← getLocalInstances
  let binders ← (← shownLocals).mapM fun decl => do
    let (name, type) := (← oneLine decl.toExpr, ← oneLine decl.type)
    if instances.any (·.fvar == decl.toExpr) then
      return if decl.userName.hasMacroScopes then s!"[{type}] " else s!"[{name} : {type}] "
    let value ← decl.value?.elim (pure "") fun value => return s!" := {← oneLine value}"
    return s!"({name} : {type}{value}) "
  return s!"{String.join binders}:\n    {← oneLine (← goal.getType)}"

/-- The target and the hypotheses' types, by which goals are compared for the progress check. -/
def partsOf (goal : MVarId) : MetaM Json := goal.withContext do
  let hypotheses ← (← shownLocals).mapM (oneLine ·.type)
  return json% [$(← oneLine (← goal.getType)), $hypotheses]

/-- A lemma's name as it can be written here, and its statement. -/
def citation (name : Name) : MetaM Json :=
  return json% [$(← resolvingName name), $((← printStatement name).fmt.pretty 100000)]

end Daps.Prove
