module

public import DapsTools.Goals
import Daps.Hammer.Run
import DapsTools.Answers
import Lean.Data.Lsp.Utf16
import Lean.Server.InfoUtils

/-! Finds text that does what a call of the hammer or of a selector did, and needs neither. -/

namespace Daps
open Lean Meta Elab Editor Hammer

/-- Whether it is a `daps_hammer`. The tools do not import that tactic. -/
public def isHammer (stx : Syntax) : Bool := stx.isOfKind `Daps.Hammer.dapsHammer

def isGrind (stx : Syntax) : Bool :=
  stx.isOfKind ``Parser.Tactic.grind || stx.isOfKind ``Parser.Tactic.grindTrace

/-- Whether it is a tactic with `+suggestions`. -/
public def usesSuggestions (stx : Syntax) : Bool :=
  (isGrind stx || stx.isOfKind ``Parser.Tactic.simpTrace
    || stx.isOfKind ``Parser.Tactic.simpAllTrace) &&
  (stx.find? (·.isOfKind ``Parser.Tactic.optConfig)).any fun config =>
    (config.find? (·.getId == `suggestions)).isSome

/-- What the hammer found at this call during the replay. -/
def offered (command : Elaborated) (hole : Hole) : Array String :=
  command.trees.foldl (init := #[]) fun texts tree => tree.foldInfo (init := texts)
    fun _ info texts => match info with
      | .ofCustomInfo { value, stx } =>
        if stx.getRange? != hole.range then texts
        else (value.get? Offered).elim texts (texts.push ·.text)
      | _ => texts

/-- What `grind?` offers with the same arguments. -/
def traced (hole : Hole) (goals : List MVarId) : TermElabM (Array String) :=
  withoutModifyingState do
    let rest := String.Pos.Raw.extract (← getFileMap).source
      (hole.stx[0].getTailPos?.getD hole.range.start) hole.range.stop
    let text := s!"grind?{rest}"
    withTheReader Core.Context ({ · with fileMap := text.toFileMap }) <| withEnableInfoTree true do
      discard <| getResetInfoTrees
      discard <| within 200000 (withSaveInfoContext (runText text goals.head!))
      let texts := (suggestedEdits (← getResetInfoTrees).toArray).map (·.newText)
      return texts.filter (!·.contains "suggestions")

/-- The replacement for a call that `isHammer` or `usesSuggestions`. -/
public def pin (command : Elaborated) (hole : Hole) (milliseconds : Nat) : IO (Option Filling) := do
  if isHammer hole.stx then return ← hole.prove (firstChecked (offered command hole))
  if isGrind hole.stx then
    return ← hole.prove fun goals => do
      if let some checked ← firstChecked (← traced hole goals) goals then return checked
      return (← hammer (← settingsFor milliseconds) goals).checked?
  -- A `simp?` may leave goals, so only the check of the whole file can judge its own offer.
  let range := hole.spot.context.fileMap.utf8RangeToLspRange hole.range
  let texts := (suggestedEdits command.trees).filterMap fun (edit : Lsp.TextEdit) =>
    if edit.range == range then some edit.newText else none
  let [text] := texts.toList.eraseDups | return none
  return some { tactics := text, edit := { range := hole.range, text }, notes := #[], axioms := #[] }

end Daps
