module

public import Daps.Editor.Spot
import Lean.Server.InfoUtils

/-! Places in a command where a proof can go. -/

public section

namespace Daps.Editor
open Lean Meta Elab

/-- A term or tactic that a proof can replace. -/
structure Hole where
  /-- What is written there. -/
  stx : Syntax
  /-- Where. -/
  range : Syntax.Range
  /-- Its command. -/
  command : Syntax
  /-- Whether it is a term. -/
  isTerm : Bool
  /-- Whether Lean knew all of its type on reaching it. Only a `by` would wait for that. -/
  isSettled : Bool
  /-- Its first run. -/
  spot : Spot
  /-- Its other runs, as after `<;>`. -/
  others : Array Spot := #[]

/-- Whether it is `sorry`, as a term or a tactic, or `admit`. -/
def isSorry (stx : Syntax) : Bool :=
  [``Parser.Term.sorry, ``Parser.Tactic.tacticSorry, ``Parser.Tactic.tacticAdmit].contains
    stx.getKind

/-- The terms and tactics that the author wrote and `wanted` picks, in source order. -/
def Elaborated.holes (command : Elaborated) (wanted : Syntax → Bool := isSorry) : Array Hole :=
  let visit context (info : Info) (found : Array (Hole × Expr)) := Id.run do
    unless wanted info.stx && info.stx.getHeadInfo matches .original .. do return found
    let some range := info.range? | return found
    let some (isTerm, spot, run) := (match info with
      | .ofTermInfo info => some (true, Spot.ofTerm command.before context info, info.expr)
      | .ofTacticInfo info =>
        info.goalsBefore.head?.map (false, .ofTactic command.before context info, .mvar ·)
      | _ => none) | return found
    -- A macro's node and its expansion are one run.
    if found.any fun (hole, other) => hole.range == range && (other == run || hole.isTerm != isTerm)
    then return found
    let isSettled := info matches .ofTermInfo { expectedType? := some _, .. } && !run.hasExprMVar
    let hole := { stx := info.stx, range, command := command.stx, isTerm, isSettled, spot }
    return found.push (hole, run)
  let runs := (command.trees.foldl (fun found tree => tree.foldInfo visit found) #[]).map (·.1)
  let holes := runs.foldl (init := #[]) fun (holes : Array Hole) run =>
    match holes.findIdx? (·.range == run.range) with
    | some index => holes.modify index fun hole => { hole with others := hole.others.push run.spot }
    | none => holes.push run
  holes.insertionSort (·.range.start < ·.range.start)

/-- All of its runs. -/
def Hole.spots (hole : Hole) : Array Spot := #[hole.spot] ++ hole.others

/-- Whether it stands for a proof. Any value at all would fill a hole for data. -/
def Hole.isProof (hole : Hole) : IO Bool :=
  hole.spots.allM (·.run fun goals => do isProp (← goals.head!.getType))

end Daps.Editor
