module

public import Lean.Data.Options
import Daps.Editor.Actions
import Daps.Editor.Hover
import Lean.Server.FileWorker.RequestHandling
import Lean.Server.InfoUtils

/-!
Hooks the hover and the code actions into Lean's language server. Nothing here runs while a file is
elaborated, and nothing needs DAPS in the file's environment, so this module is also the plugin.
-/

/-- Whether hovers show premises. -/
public register_option daps.hover : Bool := {
  defValue := true
  descr := "show premises when `sorry` or `daps_select` is hovered"
}

/-- Whether `sorry` has DAPS's code actions. -/
public register_option daps.actions : Bool := {
  defValue := true
  descr := "offer proofs, steps and imports as code actions on `sorry`"
}

namespace Daps.Editor
open Lean Server Elab RequestM Snapshots

/-- Spares every other hover and cursor move a walk through the info tree. -/
def mayHaveHole (text : FileMap) (position : Lsp.Position) : Bool :=
  let line := String.Pos.Raw.extract text.source (text.lspPosToUtf8Pos ⟨position.line, 0⟩)
    (text.lspPosToUtf8Pos ⟨position.line + 1, 0⟩)
  ["sorry", "admit", "daps_select"].any fun (word : String) => line.contains word

/-- The `sorry` for a proof that is at a position, if `option` is on there. -/
def holeAt? (snap : Snapshot) (isAt : Syntax.Range → Bool) (option : Lean.Option Bool) :
    RequestM (Option Hole) := do
  let (snaps, _) ← (← readDoc).cmdSnaps.getFinishedPrefix
  let some previous := (snaps.takeWhile (·.endPos < snap.endPos)).getLast? | return none
  let command : Elaborated := { stx := snap.stx, trees := #[snap.infoTree], before := previous.env }
  let some hole := command.holes.find? (isAt ·.range) | return none
  return if ← pure (option.get hole.spot.context.options) <&&> hole.isProof then hole else none

def selectionAt? (snap : Snapshot) (position : String.Pos.Raw) : Option Selection :=
  snap.infoTree.foldInfo (init := none) fun _ info found => found <|> do
    let .ofCustomInfo { value, .. } := info | none
    guard (info.contains position)
    (value.get? Selection).filter (daps.hover.get ·.spot.context.options)

def premisesAt (snap : Snapshot) (position : String.Pos.Raw) : RequestM String := do
  let (uri, cancelTk) := ((← readDoc).meta.uri, ← cancellation)
  if let some { spot, ranking, .. } := selectionAt? snap position then
    return ← spot.run (hoverText ranking ·.head! uri) cancelTk
  let some hole ← holeAt? snap (·.contains position) daps.hover | return ""
  hole.spot.run (cancelTk? := cancelTk) fun goals => do
    let .ok ranking ← query goals.head! { maxSuggestions := hoverCount } | return ""
    hoverText ranking goals.head! uri

def hover (params : Lsp.HoverParams) (original : RequestTask (Option Lsp.Hover)) :
    RequestM (RequestTask (Option Lsp.Hover)) := do
  let doc ← readDoc
  unless mayHaveHole doc.meta.text params.position do return original
  let position := doc.meta.text.lspPosToUtf8Pos params.position
  bindRequestTaskCheap original fun own =>
    withWaitFindSnap doc (·.endPos > position) (pure own) fun snap => do
      let added ← try premisesAt snap position catch _ => pure ""
      if added.isEmpty then return own
      let value := own.elim added (s!"{·.contents.value}\n\n---\n\n{added}")
      return some { contents := { kind := .markdown, value }, range? := own.bind (·.range?) }

def codeActions : CodeActionProvider := fun params snap => do
  let text := (← readDoc).meta.text
  -- An editor that saves asks only for actions of other kinds, and waits for the answer.
  unless params.context.only?.all (·.any (["", "quickfix"].contains ·)) do return #[]
  unless mayHaveHole text params.range.end do return #[]
  let position := text.lspPosToUtf8Pos params.range.end
  try
    let some hole ← holeAt? snap (·.contains position (includeStop := true)) daps.actions
      | return #[]
    actionsFor hole
  -- An error here would cost the user every other provider's actions.
  catch _ => return #[]

initialize
  chainLspRequestHandler "textDocument/hover" Lsp.HoverParams (Option Lsp.Hover) hover
  addBuiltinCodeActionProvider `Daps.codeActions codeActions

end Daps.Editor
