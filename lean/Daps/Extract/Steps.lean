module

public import Lean.Elab.InfoTree.Main
import Lean.Server.InfoUtils

/-! The steps of a tactic proof, read from its command's info trees. -/

public section

namespace Daps
open Lean Elab

/-- A tactic that the author wrote as an item of a sequence, at its first run. -/
structure WrittenStep where
  /-- The goals around it. -/
  info : TacticInfo
  /-- What is needed to print them. -/
  context : ContextInfo
  /-- Where it stands in the source. -/
  range : Syntax.Range
  /-- The constants that it names, outside the steps nested in it, and where. -/
  named : Array (Name × Syntax.Range) := #[]

private partial def sequenceItems (stx : Syntax) (found : Std.HashSet Syntax.Range) :
    Std.HashSet Syntax.Range :=
  let items :=
    if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then stx[0].getSepArgs
    else if stx.isOfKind ``Parser.Tactic.tacticSeqBracketed then stx[1].getSepArgs
    else #[]
  stx.getArgs.foldr sequenceItems (found.insertMany (items.filterMap (·.getRange?)))

private def isOriginal (stx : Syntax) : Bool := stx.getHeadInfo matches .original ..

private def isSequence (stx : Syntax) : Bool :=
  [``Parser.Tactic.tacticSeq, ``Parser.Tactic.tacticSeq1Indented, nullKind].contains stx.getKind

/-- The steps of a command, in source order. -/
def stepsOf (command : Syntax) (trees : PersistentArray InfoTree) : Array WrittenStep := Id.run do
  let items := sequenceItems command {}
  if items.isEmpty then return #[]
  let visit context info (found : Array WrittenStep × Array (Name × Syntax.Range)) :=
    let (steps, names) := found
    match info, info.stx.getRange? with
    | .ofTacticInfo info, some range =>
      if items.contains range && isOriginal info.stx && !isSequence info.stx
          && !info.goalsBefore.isEmpty && steps.all (·.range != range) then
        (steps.push { info, context, range }, names)
      else (steps, names)
    | .ofTermInfo { expr := .const name _, stx, .. }, some range =>
      if stx.isIdent && isOriginal stx then (steps, names.push (name, range)) else (steps, names)
    | _, _ => (steps, names)
  let (steps, names) := trees.foldl (fun found tree => tree.foldInfo visit found) (#[], #[])
  let mut steps := steps.qsort (·.range.start < ·.range.start)
  for (name, range) in names do
    if let some innermost := (Array.range steps.size).findRev? fun index =>
        steps[index]?.any (·.range.includes range) then
      steps := steps.modify innermost fun step =>
        if step.named.any (·.2 == range) then step
        else { step with named := step.named.push (name, range) }
  return steps

end Daps
