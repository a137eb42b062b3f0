module

public import Daps.Editor.Hole
public import Daps.Prove.Trial
import Daps.Editor.Closing
import Daps.Editor.Layout
import Daps.Hammer.Run
import Daps.Prove.Screen

/-!
Proofs with gaps. What Lean objects to becomes one more gap, so the steps of a wrong proof that do
hold are kept. The gaps are found and filled as the editor does it with a `sorry`.
-/

namespace Daps.Prove
open Lean Meta Elab Hammer Editor

/-- Tactics that Lean accepts but for their gaps. -/
public structure Sketch where
  /-- Its text, after `header`. -/
  source : String
  /-- Its `sorry`s. -/
  gaps : Array Hole

/-- The layout of a gap's proof is chosen by parsing a whole command. -/
def header : String := "example : True := by\n"

def maxMendings : Nat := 12

def Sketch.textOf (source : String) : String := (source.drop header.length).copy

/-- Its tactics. -/
public def Sketch.text (sketch : Sketch) : String := textOf sketch.source

def splice (source : String) (range : Syntax.Range) (text : String) : String :=
  String.Pos.Raw.extract source 0 range.start ++ text
    ++ String.Pos.Raw.extract source range.stop source.rawEndPos

/-- The ranges of the items of each sequence of tactics, outer ones first. -/
partial def sequencesIn (stx : Syntax) : Array (Array Syntax.Range) :=
  let nested := stx.getArgs.flatMap sequencesIn
  if !stx.isOfKind ``Parser.Tactic.tacticSeq then nested
  else #[(itemsOf stx).filterMap (·.getRange?)].filter (!·.isEmpty) ++ nested

/-- A gap for the tactic that failed and those after it, or for a goal that was left open. -/
def withGap? (source : String) (tactics : Syntax) (objection : Objection) : Option String := do
  let sequences := sequencesIn tactics
  if objection.message.startsWith "unsolved goals" then
    let items ← sequences.find? (objection.position?.getD 0 ≤ ·[0]!.start)
    let (column, stop) := ((source.toFileMap.toPosition items[0]!.start).column, items.back!.stop)
    return splice source ⟨stop, stop⟩ ("\n".pushn ' ' column ++ "sorry")
  let position ← objection.position?
  let isGap (item : Syntax.Range) := String.Pos.Raw.extract source item.start item.stop == "sorry"
  sequences.findSomeRev? fun items => do
    let index ← items.findIdx? (·.contains position true)
    let stop := items.back!.stop
    if !isGap items[index]! then some (splice source ⟨items[index]!.start, stop⟩ "sorry")
    -- There was no goal left for it.
    else if index > 0 then some (splice source ⟨items[index - 1]!.stop, stop⟩ "") else none

/-- Where the text does not parse: a gap for that line and the rest of its block. -/
def withGapByLines? (source : String) (position : String.Pos.Raw) : Option String := do
  let lines := source.splitOn "\n"
  let margin (line : String) := (line.takeWhile fun c => c == ' ' || c == '·').copy
  let isUsed (line : String) := !["", "sorry"].contains (line.drop (margin line).length).copy
  let before := lines.take (source.toFileMap.toPosition position).line
  let line :: earlier@(_ :: _) := before.reverse.dropWhile (!isUsed ·) | none
  let isInBlock (other : String) := other.trimAscii.isEmpty
    || (other.takeWhile (· == ' ')).copy.length ≥ (margin line).length
  let later := (lines.drop (earlier.length + 1)).dropWhile isInBlock
  return "\n".intercalate (earlier.reverse ++ s!"{margin line}sorry" :: later)

def gapsOf (tactics : Syntax) (goal : MVarId) : TermElabM (Array Hole) :=
  withEnableInfoTree true do
    screenTactics tactics (allowsGaps := true)
    let before ← getEnv
    discard getResetInfoTrees
    let remaining ← withSaveInfoContext (runTactics tactics [goal])
    unless remaining.isEmpty do throwError "unsolved goals\n{goalsToMessageData remaining}"
    let command := mkNullNode #[.atom (.synthetic 0 0) "", tactics]
    return Elaborated.holes { stx := command, trees := (← getResetInfoTrees).toArray, before }

/-- The sketch that can be made of `text`, and Lean's first objection to the text as it came. -/
public def Sketch.of? (text : String) (goal : MVarId) :
    TermElabM (Option Sketch × Option Objection) := do
  let mut source := header ++ text
  let mut first? := none
  for _ in [:maxMendings] do
    let parsed ← objecting source <|
      parseUntrusted Parser.Tactic.tacticSeq.fn source header.rawEndPos
    let (objection, mended?) ← match parsed with
      | .error objection => pure (objection, objection.position?.bind (withGapByLines? source))
      | .ok tactics =>
        match ← withoutModifyingState (objecting source (gapsOf tactics goal)) with
        | .ok gaps => return (some { source, gaps }, first?)
        | .error objection => pure (objection, withGap? source tactics objection)
    let position? := objection.position?.map (⟨·.byteIdx - header.utf8ByteSize⟩)
    first? := first? <|> some { objection with position? }
    let some mended := mended? | break
    source := mended
  return (none, first?)

/-- The text with each gap closed by its `proofs`, one for each of its runs, and how many stay. -/
public def Sketch.fill (sketch : Sketch) (proofs : Array (Array String)) : IO (String × Nat) := do
  let mut (source, left) := (sketch.source, sketch.gaps.size)
  for (gap, texts) in (sketch.gaps.zip proofs).reverse do
    if texts.isEmpty then continue
    let some closing ← closeAll gap.spots (firstChecked texts) | continue
    let edit ← gap.spot.run fun _ => gap.fill closing.tactics
    (source, left) := (splice source edit.range edit.text, left - 1)
  return (textOf source, left)

end Daps.Prove
