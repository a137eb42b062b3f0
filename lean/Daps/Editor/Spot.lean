module

public import Lean.Elab.Tactic.Basic
import Lean.AddDecl
import Lean.Server.InfoUtils
import Lean.Util.CollectLevelParams

/-! Goes back to a goal of a command that has been elaborated, to work on it as a tactic could. -/

public section

namespace Daps.Editor
open Lean Meta Elab

/-- A command that Lean is done with. -/
structure Elaborated where
  /-- Its syntax. -/
  stx : Syntax
  /-- Its info trees. -/
  trees : Array InfoTree
  /-- The environment before it. -/
  before : Environment

/-- Some goals, with all that was in force around them. -/
structure Spot where
  /-- Its environment may have the enclosing theorem already. -/
  context : ContextInfo
  /-- An environment that has not. -/
  before : Environment
  /-- The one to work on, and then the others that were open. -/
  goals : MetaM (List MVarId)
  /-- Where in the file. The text from there on is not its past. -/
  position : String.Pos.Raw := 0

/-- The goals around a tactic. -/
def Spot.ofTactic (before : Environment) (context : ContextInfo) (info : TacticInfo)
    (after := false) : Spot :=
  { before, context := { context with mctx := if after then info.mctxAfter else info.mctxBefore }
    goals := pure (if after then info.goalsAfter else info.goalsBefore)
    position := (if after then info.stx.getTailPos? else info.stx.getPos?).getD 0 }

/-- The goal that a term answers. -/
def Spot.ofTerm (before : Environment) (context : ContextInfo) (info : TermInfo) : Spot where
  before; context
  position := info.stx.getPos?.getD 0
  goals := withLCtx info.lctx #[] <| withLocalInstances (info.lctx.decls.toList.filterMap id) do
    let type ← info.expectedType?.getDM (withEnv context.env (inferType info.expr))
    return [(← mkFreshExprSyntheticOpaqueMVar type).mvarId!]

/-- Declares what the term needs of `source`, such as a matcher that its own command made. -/
private partial def carry (source : Environment) (term : Expr) : MetaM Unit := do
  for name in (← instantiateMVars term).getUsedConstants do
    if (← getEnv).contains name then continue
    let (info, declaration) ← match source.find? name with
      | some info@(.defnInfo value) => pure (info, Declaration.defnDecl value)
      | some info@(.thmInfo value) => pure (info, .thmDecl value)
      | _ => throwError "the goal mentions `{name}`, which its own command declares"
    carry source (.app info.type (info.value! (allowOpaque := true)))
    withOptions (Elab.async.set · false) (addDecl declaration)

/-- Runs `action` in the first goal's context, where nothing of its own command can be cited. -/
def Spot.run {α} (spot : Spot) (action : List MVarId → TermElabM α)
    (cancelTk? : Option IO.CancelToken := none) : IO α := do
  let { env, mctx, options, fileMap, currNamespace, openDecls, parentDecl?, .. } := spot.context
  let own := env.setExporting false
  let usable := if parentDecl?.any (!own.contains ·) then own else spot.before.setExporting false
  let enter : TermElabM α := withOptions (fun _ => options) do
    let goals ← spot.goals
    let some goal := goals.head? | throwError "there are no goals here"
    goal.withContext do
      for decl in ← getLCtx do
        unless decl.isAuxDecl do carry own (.app decl.type (decl.value?.getD decl.type))
      carry own (← goal.getType)
      let types := (← getLCtx).foldl (·.push ·.type) #[← goal.getType]
      Term.setLevelNames (types.foldl collectLevelParams {}).params.toList
      action goals
  let context : Core.Context := {
    fileName := "input", fileMap, currNamespace, openDecls, cancelTk?
    ref := .ofRange ⟨spot.position, spot.position⟩, maxRecDepth := maxRecDepth.get options
    maxHeartbeats := Core.getMaxHeartbeats options }
  let state : Core.State := {
    env := usable.unlockAsync, ngen := { namePrefix := .num `_daps (← IO.monoNanosNow) }
    auxDeclNGen := .ofPrefix (parentDecl?.getD `_example) }
  Prod.fst <$> (enter.run' { declName? := parentDecl? } |>.run' {} { mctx }).toIO context state

/-- The goals that the infoview shows at a position, or else the type that a term there has. -/
def Elaborated.spotAt? (command : Elaborated) (map : FileMap) (position : String.Pos.Raw) :
    Option Spot :=
  let inTactic := command.trees.findSome? fun tree => (tree.goalsAt? map position).head?.map
    fun found => Spot.ofTactic command.before found.ctxInfo found.tacticInfo found.useAfter
  inTactic <|> command.trees.findSome? fun tree => do
    let { ctx, info := .ofTermInfo info, .. } ← tree.termGoalAt? position | none
    guard !info.isBinder
    return .ofTerm command.before ctx info

end Daps.Editor
