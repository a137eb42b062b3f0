module

public import Daps.Editor.Spot
public import Daps.Hammer.Report
import Daps.Hammer.Run
import Lean.Server.InfoUtils

/-! Places in a command where a proof can go, and the text that goes there. -/

public section

namespace Daps.Editor
open Lean Meta Elab Hammer

/-- A term or tactic that a proof can replace. -/
structure Hole where
  /-- What is written there. -/
  stx : Syntax
  /-- Where. -/
  range : Syntax.Range
  /-- The range of its command. -/
  command : Syntax.Range
  /-- Whether it is a term. -/
  isTerm : Bool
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
    let (some range, some whole) := (info.range?, command.stx.getRange?) | return found
    let some (isTerm, spot, run) := (match info with
      | .ofTermInfo info => some (true, Spot.ofTerm command.before context info, info.expr)
      | .ofTacticInfo info =>
        info.goalsBefore.head?.map (false, .ofTactic command.before context info, .mvar ·)
      | _ => none) | return found
    -- A macro's node and its expansion are one run.
    if found.any fun (hole, other) => hole.range == range && (other == run || hole.isTerm != isTerm)
    then return found
    return found.push ({ stx := info.stx, range, command := whole, isTerm, spot }, run)
  let runs := (command.trees.foldl (fun found tree => tree.foldInfo visit found) #[]).map (·.1)
  let holes := runs.foldl (init := #[]) fun (holes : Array Hole) run =>
    match holes.findIdx? (·.range == run.range) with
    | some index => holes.modify index fun hole => { hole with others := hole.others.push run.spot }
    | none => holes.push run
  holes.insertionSort (·.range.start < ·.range.start)

/-- Whether it stands for a proof. Any value at all would fill a hole for data. -/
def Hole.isProof (hole : Hole) : IO Bool :=
  (#[hole.spot] ++ hole.others).allM (·.run fun goals => do isProp (← goals.head!.getType))

/-- A change to the source. -/
structure Edit where
  /-- What goes. -/
  range : Syntax.Range
  /-- What comes. -/
  text : String

/-- Whether, after the edit, the command has a node of this kind that spans just the new text. -/
private def parsesAs (hole : Hole) (kind : SyntaxNodeKind) (edit : Edit) : CoreM Bool := do
  let part := String.Pos.Raw.extract (← getFileMap).source
  let upToEnd := part 0 edit.range.start ++ edit.text
  let span : Syntax.Range :=
    ⟨⟨upToEnd.utf8ByteSize - edit.text.trimAsciiStart.utf8ByteSize⟩, upToEnd.rawEndPos⟩
  let command? ← parseWith (Parser.categoryParserFn `command)
    (upToEnd ++ part edit.range.stop hole.command.stop) hole.command.start
  return (command?.bind (·.find? fun node => node.isOfKind kind && node.getRange? == span)).isSome

/-- Puts tactics in the hole, laid out as well as what surrounds it allows. -/
def Hole.fill (hole : Hole) (tactics : String) : CoreM Edit := do
  let (map, range) := (← getFileMap, hole.range)
  let { line, column } := map.toPosition range.start
  let left := String.Pos.Raw.extract map.source (map.lineStart line) range.start
  let indented (width : Nat) := tactics.replace "\n" ("\n".pushn ' ' width)
  let margin := (left.takeWhile (· == ' ')).copy.length
  -- A statement's later lines are indented by four, and its proof by two.
  let margins := if margin == 4 then [2, 6] else [margin + 2]
  let below := margins.map fun width => "\n".pushn ' ' width ++ indented width
  let isShort := !tactics.contains '\n' && column + tactics.length < 97
  if hole.isTerm then
    let texts := (if isShort then [] else below) ++ [" " ++ indented (column + 3)]
    let edit? ← (texts.map fun text => { range, text := "by" ++ text }).findM?
      (parsesAs hole ``Parser.Term.byTactic)
    return edit?.getD { range, text := s!"(by {indented (column + 4)})" }
  if !isShort && left.endsWith " by " then
    let edits := below.map ({ range := ⟨⟨range.start.byteIdx - 1⟩, range.stop⟩, text := · })
    if let some edit ← edits.findM? (parsesAs hole ``Parser.Tactic.tacticSeq) then return edit
  return { range, text := layOut tactics map range }

/-- Tactics that close every goal of a hole. -/
structure Filling where
  /-- As they were checked. -/
  tactics : String
  /-- The same in place. -/
  edit : Edit
  /-- What users should know of them. -/
  notes : Array String
  /-- The axioms that they rest on, besides the standard three and `sorry`. -/
  axioms : Array Name

/-- The first of `texts` that Lean accepts as a proof. -/
def firstChecked (texts : Array String) (goals : List MVarId) : TermElabM (Option Checked) :=
  texts.findSomeM? fun text => do
    withoutModifyingState <| within ((← readThe Core.Context).maxHeartbeats / 1000) <|
      check text goals

/-- Has `prove` close each of the hole's goals that no proof of an earlier one closes. -/
def Hole.prove (hole : Hole) (prove : List MVarId → TermElabM (Option Checked))
    (cancelTk? : Option IO.CancelToken := none) : IO (Option Filling) := do
  let spots := #[hole.spot] ++ hole.others
  let mut (texts, proofs) := (#[], #[])
  for spot in spots do
    let some proof ← spot.run (cancelTk? := cancelTk?) fun goals => do
        (← firstChecked texts goals).elim (prove goals) (pure ∘ some)
      | return none
    proofs := proofs.push proof
    unless texts.contains proof.text do texts := texts.push proof.text
  let gap := if texts.any (·.contains '\n') then "\n" else " "
  let tactics := if let #[text] := texts then text
    else texts.foldl (fun all text => s!"{all}{gap}| {text.replace "\n" "\n  "}") "solve"
  if texts.size > 1 then
    let some all ← (Array.mapM id) <$> spots.mapM (·.run (firstChecked #[tactics]) cancelTk?)
      | return none
    proofs := all
  return some {
    tactics, edit := ← hole.spot.run fun _ => hole.fill tactics
    notes := (proofs.flatMap notes).toList.eraseDups.toArray, axioms := proofs.flatMap (·.axioms) }

end Daps.Editor
