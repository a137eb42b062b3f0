module

public import Daps.Editor.Hole
import Daps.Hammer.Report
import Daps.Hammer.Run

/-! Puts tactics in a hole as a person would. The parser says which layouts the place allows. -/

namespace Daps.Editor
open Lean Elab Hammer

/-- A change to the source. -/
public structure Edit where
  /-- What goes. -/
  range : Syntax.Range
  /-- What comes. -/
  text : String

def hasNode (command : Syntax) (range : Syntax.Range) (kind? : Option SyntaxNodeKind) : Bool :=
  (command.find? fun node => kind?.all node.isOfKind && node.getRange? == range).isSome

/-- Whether, after the edit, the command has a node of this kind that spans just the new text. -/
def parsesAs (hole : Hole) (kind? : Option SyntaxNodeKind) (edit : Edit) : CoreM Bool := do
  let some whole := hole.command.getRange? | return false
  let part := String.Pos.Raw.extract (← getFileMap).source
  let upToEnd := part 0 edit.range.start ++ edit.text
  let start := upToEnd.utf8ByteSize - edit.text.trimAsciiStart.utf8ByteSize
  let command? ← parseWith (Parser.categoryParserFn `command)
    (upToEnd ++ part edit.range.stop whole.stop) whole.start
  return command?.any (hasNode · ⟨⟨start⟩, upToEnd.rawEndPos⟩ kind?)

/-- The term of an `exact`. A theorem that is `rfl` itself means more than one proved by it. -/
def bareTerm? (tactics : String) : CoreM (Option String) := do
  let some term := (tactics.dropPrefix? "exact ").map (·.copy) | return none
  if term.contains '\n' || term.endsWith "rfl" then return none
  return (← parseWith (Parser.categoryParserFn `term) term).map fun _ => term

/-- The edit that has `tactics` run at the hole. -/
public partial def Hole.fill (hole : Hole) (tactics : String) : CoreM Edit := do
  let (map, range) := (← getFileMap, hole.range)
  let withExact : Syntax.Range := ⟨⟨range.start.byteIdx - "exact ".length⟩, range.stop⟩
  if hole.isTerm && hasNode hole.command withExact ``Parser.Tactic.exact then
    return ← Hole.fill { hole with range := withExact, isTerm := false } tactics
  let { line, column } := map.toPosition range.start
  let left := String.Pos.Raw.extract map.source (map.lineStart line) range.start
  let indented (width : Nat) := tactics.replace "\n" ("\n".pushn ' ' width)
  let margin := (left.takeWhile (· == ' ')).copy.length
  -- A statement's later lines are indented by four, and its proof by two.
  let margins := if margin == 4 && !left.contains "·" then [2, 6] else [margin + 2]
  let below := margins.map fun width => "\n".pushn ' ' width ++ indented width
  let fits (text : String) := !text.contains '\n' && column + text.length < 97
  let isShort := fits tactics
  unless hole.isTerm do
    let edits := if isShort || !left.endsWith " by " then []
      else below.map ({ range := ⟨⟨range.start.byteIdx - 1⟩, range.stop⟩, text := · })
    let edit? ← edits.findM? (parsesAs hole ``Parser.Tactic.tacticSeq)
    return edit?.getD { range, text := layOut tactics map range }
  if let some text := (← bareTerm? tactics).filter (hole.isSettled && fits ·) then
    return { range, text := if ← parsesAs hole none { range, text } then text else s!"({text})" }
  let bodies := if isShort then [s!" {tactics}"] else below
  let edits : List Edit := bodies.map ({ range, text := "by" ++ · })
  let edit? ← edits.findM? (parsesAs hole ``Parser.Term.byTactic)
  return edit?.getD { range, text := s!"(by{bodies.getLastD ""})" }

end Daps.Editor
