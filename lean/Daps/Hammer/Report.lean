module

public import Daps.Hammer.Main

/-! What the user sees: a proof that fits where it is pasted, or what was tried. -/

public section

namespace Daps.Hammer
open Lean

/--
The text that can replace the tactic at `range`. Where that is part of a larger tactic, as after
`<;>`, several lines go in parentheses.
-/
def layOut (text : String) (map : FileMap) (range : Syntax.Range) : String :=
  let { line, column } := map.toPosition range.start
  let before := (String.Pos.Raw.extract map.source 0 range.start).trimAsciiEnd
  let after := String.Pos.Raw.extract map.source range.stop map.source.rawEndPos |>.trimAsciiStart
  let isFirstOnLine := (map.toPosition before.rawEndPos).line < line
  let standsAlone := !before.endsWith "<;>" && !after.startsWith "<;>" && !after.startsWith ";"
    && (isFirstOnLine || ["by", "·", "=>", "("].any fun (word : String) => before.endsWith word)
  let indented (width : Nat) := text.replace "\n" ("\n".pushn ' ' width)
  let takesComma := after.startsWith "," && (text.split Char.isWhitespace).toStringList.any
    ["cases", "rcases", "induction", "obtain", "use", "exists", "generalize"].contains
  if !takesComma && (standsAlone || !(text.contains '\n' || text.contains ';')) then indented column
  else s!"({indented (column + 1)})"

/-- What users should know of a proof, a sentence each. -/
def notes (checked : Checked) : Array String :=
  let doubts := checked.doubts.map fun (name, reason) => s!"`{privateToUserName name}` {reason}."
  let isUntold := checked.isUnfinished && !doubts.any (·.endsWith "`sorry`.")
  doubts ++ (if isUntold then #["the goal itself rests on `sorry`."] else #[])
    ++ checked.axioms.map (s!"it rests on the axiom `{·}`.")

/-- The proof that a `daps_hammer` or `daps_prove` found, as it leaves that in the info tree. -/
structure Offered where
  /-- Not yet laid out. -/
  text : String
  deriving TypeName

/-- The tactics that were tried, the most frequent first. -/
private def tally (log : Array Attempt) : String :=
  let counts := log.foldl (init := ({} : Std.HashMap String Nat)) fun counts { move, .. } =>
    let words := move.splitOn " "
    let tactic := if words.head! == "registered" then words[1]! else words.head!
    counts.alter tactic fun count? => some (count?.getD 0 + 1)
  let sorted := counts.toList.mergeSort fun one other =>
    one.2 > other.2 || one.2 == other.2 && one.1 ≤ other.1
  ", ".intercalate (sorted.map fun (tactic, count) => s!"{tactic} {count}")

/-- The error when there is no proof. `premises` are the best, ready to show. -/
def failure (result : Result) (seconds : String) (premises : List MessageData) : MessageData :=
  let ending := if result.timedOut then s!"in {seconds} s" else "and has nothing left to try"
  let progress := result.progress?.elim "" (s!" ({·}; these come from what is ready)")
  let best := if premises.isEmpty then m!"" else
    m!"\nBest premises{progress}: {MessageData.joinSep premises ", "}"
  m!"daps_hammer found no proof {ending}. That does not mean that the goal is false.\n\
    Attempts: {if result.log.isEmpty then "none" else tally result.log}{best}\n\
    Name a lemma, as in `daps_hammer [foo]`, take a step by hand, or allow more time with \
    `daps_hammer (seconds := 30)`."

end Daps.Hammer
