module

public import Lean.Elab.Tactic.Basic

/-!
Messages that the editor shows while a tactic still runs. They hang on the tactic's own snapshot,
which is an unstable part of Lean.
-/

namespace Daps.Prove
open Lean Elab Language Tactic

def snapshot (stx : Syntax) (diagnostics : Snapshot.Diagnostics)
    (next : Array (SnapshotTask TacticParsedSnapshot)) : TacticParsedSnapshot where
  transformed.raw := { stx, diagnostics, finished := .finished none default }
  next

/-- Gives `action` a way to report at `stx`. In a batch build, or after `<;>`, that does nothing. -/
public def withProgress {α} (stx : Syntax) (action : (String → BaseIO Unit) → TacticM α) :
    TacticM α := do
  let some snap := (← readThe Term.Context).tacSnap? | action fun _ => pure ()
  let isEditor := inServer.get (← getOptions)
  let { fileName, fileMap, cancelTk?, .. } ← readThe Core.Context
  let place (position? : Option String.Pos.Raw) := fileMap.toPosition (position?.getD 0)
  let last ← IO.mkRef snap.new
  let report (text : String) : BaseIO Unit := do
    unless isEditor do return
    let next ← IO.Promise.new
    let message : Message := {
      fileName, pos := place stx.getPos?, endPos := place stx.getTailPos?
      severity := .information, data := text }
    let diagnostics ← Snapshot.Diagnostics.ofMessageLog (MessageLog.empty.add message)
    (← last.swap next).resolve <|
      snapshot stx diagnostics #[{ stx? := stx, task := next.resultD default, cancelTk? }]
  try Term.withoutTacticIncrementality true (action report)
  finally (← last.get).resolve (snapshot stx .empty #[])

end Daps.Prove
