module

public import Daps.Editor.Closing
public import Daps.Editor.Layout
import Daps.Hammer.Run
import DapsTools.Frontend
import Lean.Data.Lsp.Utf16
import Lean.Server.InfoUtils

/-! Finds text for a `sorry`, or for a call of the hammer or of a selector, that needs no DAPS. -/

namespace Daps
open Lean Meta Elab Editor Hammer

/-- Whether it is a `daps_hammer` or a `daps_prove`. The tools do not import those tactics. -/
public def isHammer (stx : Syntax) : Bool :=
  stx.isOfKind `Daps.Hammer.dapsHammer || stx.isOfKind `Daps.Prove.dapsProve

def isGrind (stx : Syntax) : Bool :=
  stx.isOfKind ``Parser.Tactic.grind || stx.isOfKind ``Parser.Tactic.grindTrace

/-- Whether it is a tactic with `+suggestions`. -/
public def usesSuggestions (stx : Syntax) : Bool :=
  (isGrind stx || stx.isOfKind ``Parser.Tactic.simpTrace
    || stx.isOfKind ``Parser.Tactic.simpAllTrace) &&
  (stx.find? (·.isOfKind ``Parser.Tactic.optConfig)).any fun config => Option.isSome <|
    config.find? fun item => item[1].getId == `suggestions &&
      (item.isOfKind ``Parser.Tactic.posConfigItem || item[3].getId == `true)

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

/-- What can replace a `sorry`, or a call that `isHammer` or `usesSuggestions`. -/
public def replacement? (command : Elaborated) (hole : Hole) (prover : Prover) :
    IO (Option (Closing × Edit)) := do
  let map := hole.spot.context.fileMap
  let written := String.Pos.Raw.extract map.source hole.range.start hole.range.stop
  -- A comment inside the call would be lost.
  if written.contains "--" || written.contains "/-" then return none
  let close (prove : Prover) : IO (Option (Closing × Edit)) := do
    (← closeAll hole.spots prove).mapM fun closing =>
      return (closing, ← hole.spot.run fun _ => hole.fill closing.tactics)
  if isSorry hole.stx then
    return ← if ← hole.isProof then close prover else pure none
  if isHammer hole.stx then return ← close (firstChecked (offered command hole))
  if isGrind hole.stx then
    return ← close fun goals => do
      (← firstChecked (← traced hole goals) #[] goals).elim (prover goals) (pure ·)
  -- A `simp?` may leave goals, so only the check of the whole file can judge its own offer.
  let texts := (suggestedEdits command.trees).filterMap fun (edit : Lsp.TextEdit) =>
    if edit.range == map.utf8RangeToLspRange hole.range then some edit.newText else none
  let [text] := texts.toList.eraseDups | return none
  return some ({ tactics := text, notes := #[], axioms := #[] }, { range := hole.range, text })

end Daps
