module

public meta import Daps.Editor.Fit
public meta import Daps.Editor.Imports
public meta import Daps.Editor.Request
public meta import Daps.Select.Details
public meta import Lean.Elab.Tactic.Basic
public meta import Lean.Server.Rpc.RequestHandling
public meta import Lean.Widget.UserWidget
public meta import Lean.Widget.InteractiveCode

/-! The infoview panel of `daps_select`. `panel.js` asks for its three parts when it is shown. -/

public meta section

namespace Daps.Editor
open Lean Server Elab Widget Hammer

/-- The panel's script. -/
@[widget_module]
def panel : Widget.Module := { javascript := include_str "panel.js" }

/-- What the script is given, and asks with. -/
structure PanelProps where
  /-- The call that it shows. -/
  selection : WithRpcRef Selection
  deriving RpcEncodable

/-- A premise. -/
structure Row where
  /-- As it resolves here, with its docstring on hover. -/
  name : CodeWithInfos
  /-- From 0 to 1. -/
  score : Float
  /-- The same for people. -/
  confidence : String
  /-- Its statement. -/
  statement : CodeWithInfos
  /-- Why it is suggested. -/
  why : String
  deriving RpcEncodable

/-- Something to click. -/
structure Button where
  /-- Its text. -/
  label : String
  /-- What it does to the goal. -/
  effect : String
  /-- What it does to the file. -/
  edit : Lsp.WorkspaceEdit
  deriving ToJson, FromJson

/-- A premise that is not imported. -/
structure UnimportedRow where
  /-- Its full name. -/
  name : String
  /-- From 0 to 1. -/
  score : Float
  /-- The same for people. -/
  confidence : String
  /-- As its source has it. -/
  statement : String
  /-- Adds the import. -/
  button : Button
  deriving ToJson, FromJson

private def answer {α} (props : PanelProps)
    (action : Selection → FileWorker.EditableDocument → List MVarId → TermElabM α) :
    RequestM (RequestTask α) := RequestM.asTask do
  let selection := props.selection.val
  selection.spot.run (action selection (← RequestM.readDoc)) (← cancellation)

private def interactive (printed : FormatWithInfos) : MetaM CodeWithInfos := do
  tagCodeInfos { ← CommandContextInfo.save with } printed.infos (.prettyTagged printed.fmt)

/-- The premises. -/
@[server_rpc_method]
def panelRows (props : PanelProps) : RequestM (RequestTask (Array Row)) :=
  answer props fun selection _ _ => selection.ranking.premises.mapM fun premise => do
    let constant ← mkConstWithLevelParams premise.name
    let .ofFormatWithInfos name ←
      MessageData.withExprHoverM (← resolvingName premise.name) constant | failure
    return {
      name := ← interactive name, statement := ← interactive (← printStatement premise.name)
      score := premise.score, confidence := showScore premise.score, why := premise.why }

/-- For each premise, the tactics that can take the place of `daps_select`. -/
@[server_rpc_method]
def panelSteps (props : PanelProps) : RequestM (RequestTask (Array (Array Button))) :=
  answer props fun { ranking, range, .. } doc goals => do
    -- `conv` has tactics of its own.
    if (isLHSGoal? (← goals.head!.getType)).isSome then return #[]
    let button (label effect : String) : Button :=
      let edit : Edit := { range, text := layOut label doc.meta.text range }
      { label, effect, edit := edit.toWorkspaceEdit doc }
    ranking.premises.mapM fun { name, .. } => do
      let fits ← fitsOf name goals
      if fits.isEmpty then
        return (← mention? name goals.head!).toArray.map (button · "neither applies nor rewrites")
      return fits.map fun fit => button fit.tactic fit.effect

/-- Strong matches that the file could import. -/
@[server_rpc_method]
def panelUnimported (props : PanelProps) : RequestM (RequestTask (Array UnimportedRow)) :=
  answer props fun _ doc goals => do
    (← queryUnimported goals.head! (waits := true)).filterMapM fun found =>
      return (← importEdit? found.module).map fun edit => {
        found with
        name := found.name.toString, confidence := showScore found.score
        button := ⟨s!"import {found.module}", "adds this line", edit.toWorkspaceEdit doc⟩ }

/-- Leaves the ranking for the hover on `keyword`, and for the panel on all of `tactic`. -/
def savePanel (keyword tactic : Syntax) (ranking : Ranking) : Tactic.TacticM Unit := do
  let some range := tactic.getRange? | return
  let context := { ← CommandContextInfo.save with parentDecl? := ← Term.getDeclName? }
  let spot := { context, before := context.env, goals := pure (← Tactic.getUnsolvedGoals) }
  let selection : Selection := { spot, ranking, range }
  pushInfoLeaf (.ofCustomInfo { stx := keyword, value := .mk selection })
  savePanelWidgetInfo panel.javascriptHash (rpcEncode (PanelProps.mk (← WithRpcRef.mk selection)))
    tactic

end Daps.Editor
