module

public import Daps.Editor.Layout
public import Daps.Select.Query
public import Lean.Server.Requests

/-! What DAPS's handlers need of the request that the language server is answering. -/

public section

namespace Daps.Editor
open Lean Server

/-- A token that is set when the editor withdraws the request, or changes the file. -/
def cancellation : RequestM IO.CancelToken := do
  let (own, request) := (← IO.CancelToken.new, (← read).cancelTk)
  request.cancelledByCancelRequest.onSet own.set
  request.cancelledByEdit.onSet own.set
  return own

/-- The edit for the editor, which applies it only to this version of the file. -/
def Edit.toWorkspaceEdit (edit : Edit) (doc : FileWorker.EditableDocument) : Lsp.WorkspaceEdit :=
  .ofTextEdit doc.versionedIdentifier
    { range := doc.meta.text.utf8RangeToLspRange edit.range, newText := edit.text }

/-- What `daps_select` leaves in the info tree, for the panel and the hover. -/
structure Selection where
  /-- Its goals. -/
  spot : Spot
  /-- Its answer. -/
  ranking : Ranking
  /-- Where the whole tactic stands. -/
  range : Syntax.Range
  deriving TypeName

end Daps.Editor
