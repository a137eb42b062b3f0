module

public import Daps.Hammer.Site
import Lean.Meta.Instances
import Lean.Parser.Term

/-! Rewrites a tactic of another proof with the goal's lemmas, definitions and variables. -/

namespace Daps.Hammer
open Lean Meta Elab

/-- What may stand in for each constant, best first, with a log-weight. -/
public abbrev Analogues := Array (Name × Array (Name × Float))

/-- How another theorem's words become the goal's. -/
public structure Dictionary where
  /-- For constants. -/
  analogues : Analogues
  /-- For variables and hypotheses. -/
  locals : Array (String × String)

/-- Definitions that only the sibling's statement has give way to those that only the goal has. -/
def swappedDefinitions (site : Site) (statement : Expr) : MetaM Analogues := do
  let env ← getEnv
  let isPlain (name : Name) := !isInstanceCore env name && !isClass env name
  let ours := (mkAppN site.target (site.hypotheses.map (·.type))).getUsedConstants
  let theirs := statement.getUsedConstants
  let added := ours.filter fun name => isPlain name && !theirs.contains name
  return (theirs.filter isPlain).map fun name =>
    let others := if ours.contains name then #[] else added.take 3
    (name, (others.mapIdx fun rank other => (other, -rank.toFloat)).push (name, -0.5))

/-- Pairs the sibling's binders that the goal lacks with the goal's that the sibling lacks. -/
def swappedLocals (site : Site) (statement : Expr) : MetaM (Array (String × String)) :=
  forallTelescope statement fun binders _ => do
    let theirs := (← currentLocals).reverse.filter (binders.contains ·.term)
    let lacks (locals : Array Local) (one : Local) := locals.all (·.text != one.text)
    let mut spare := site.locals.reverse.filter (lacks theirs)
    let mut pairs := #[]
    for one in theirs.filter (lacks site.locals) do
      let isAlike (other : Local) :=
        other.isProof == one.isProof && other.type.isSort == one.type.isSort
      if let some index := spare.findFinIdx? isAlike then
        pairs := pairs.push (one.text, spare[index].text)
        spare := spare.eraseIdx index
    return pairs

/-- The dictionary from a statement to the goal, given the analogues of its proof's lemmas. -/
public def Dictionary.new (site : Site) (statement : Expr) (lemmas : Analogues) :
    MetaM Dictionary := do
  let env ← getEnv
  let known := lemmas.map fun (cited, found) => (cited, found.filter (env.contains ·.1))
  return {
    analogues := known.filter (!·.2.isEmpty) ++ (← swappedDefinitions site statement)
    locals := ← swappedLocals site statement }

/--
Prefers the swap wherever there is a plausible one. A `have` runs with the sibling's own lemma too,
and shows only later that it was the wrong one.
-/
public def Dictionary.bolder (dictionary : Dictionary) : Dictionary :=
  { dictionary with analogues := dictionary.analogues.map fun (cited, found) =>
    let lowered := found.map fun (name, weight) =>
      (name, if name == cited then weight - 3 else weight)
    (cited, lowered.insertionSort (·.2 > ·.2)) }

/-- The ways to write a stretch of text, with log-weights. -/
abbrev Spellings := Array (String × Float)

def likeliest (count : Nat) (spellings : Spellings) : Spellings :=
  (spellings.insertionSort (·.2 > ·.2)).foldl (init := #[]) fun kept spelling =>
    if kept.size == count || kept.any (·.1 == spelling.1) then kept else kept.push spelling

def lastPart (name : Name) : String := (privateToUserName name).componentsRev.head!.toString

/-- Siblings are often mirror images, in words that their statements do not have. -/
def opposites : List (String × String) := [("left", "right"), ("Left", "Right"), ("sup", "inf"),
  ("Sup", "Inf"), ("max", "min"), ("top", "bot"), ("Top", "Bot"), ("fst", "snd"), ("inl", "inr")]

def mirrored? (word : String) : Option String := opposites.findSome? fun (one, other) =>
  let swapped := one.intercalate ((word.splitOn other).map (·.replace one other))
  if swapped == word then none else some swapped

/-- An identifier may start with a variable or with a constant's name, and go on with fields. -/
def spell (dictionary : Dictionary) (identifier : Name) (isField : Bool) : MetaM Spellings := do
  let mut spellings : Spellings := #[("", 0)]
  let mut written := if isField then `field else .anonymous
  for part in identifier.components do
    let (word, isFirst) := (part.toString, written.isAnonymous)
    written := written ++ part
    let extend (word : String) (weight : Float) : Spellings := spellings.map fun (text, before) =>
      (if text.isEmpty then word else s!"{text}.{word}", before + weight)
    let candidates := dictionary.analogues.filter (lastPart ·.1 == word)
    let named? := candidates.find? (written.isSuffixOf <| privateToUserName ·.1)
    let mirrored := (mirrored? word).elim #[] (extend · (-1))
    if let some (_, other) := dictionary.locals.find? (isFirst && ·.1 == word) then
      spellings := extend other 0
    else if isFirst && (← getLCtx).usesUserName part then
      spellings := extend word 0
    else if let some (_, found) := named? then
      spellings ← found.mapM fun (name, weight) =>
        return (← resolvingName name, weight - found[0]!.2)
      spellings := spellings ++ mirrored
    else if let some (_, found) := candidates[0]? then
      spellings := mirrored ++ found.flatMap fun (name, weight) =>
        extend (lastPart name) (weight - found[0]!.2)
    else spellings := extend word 0 ++ mirrored
  return spellings

/-- A stretch of the source that may be written otherwise. -/
inductive Slot where
  | identifier (stx : Syntax) (isField : Bool)
  | proof (stx : Syntax)

/-- The identifiers that were written. With `holes`, a nested `by` block is one slot. -/
partial def slotsOf (holes : Bool) (stx : Syntax) : Array Slot :=
  if stx.isIdent then #[.identifier stx false]
  else if holes && stx.isOfKind ``Parser.Term.byTactic then #[.proof stx]
  else if stx.isOfKind hygieneInfoKind then #[]
  else if stx.isOfKind choiceKind then slotsOf holes stx[0]
  else if stx.isOfKind ``Parser.Term.namedArgument then slotsOf holes stx[3]
  else if stx.isOfKind ``Parser.Term.proj && stx[2].isIdent then
    (slotsOf holes stx[0]).push (.identifier stx[2] true)
  else if stx.isOfKind ``Parser.Term.dotIdent then #[.identifier stx[1] true]
  else stx.getArgs.flatMap (slotsOf holes)

/-- Part of another proof, and the text that makes a tactic of it. -/
public structure Piece where
  /-- The declaration that it was parsed from. -/
  source : FileMap
  /-- The part. -/
  stx : Syntax
  /-- What stands before it. -/
  lead : String := ""
  /-- What stands after it. -/
  trail : String := ""

/-- Some authors begin a line with a comma. It moves up, and all else keeps its column. -/
def withCommasLast (lines : List String) : List String :=
  lines.foldr (init := []) fun line later => Id.run do
    let next :: rest := later | return [line]
    let margin := (next.takeWhile (· == ' ')).copy
    let some after := next.dropPrefix? s!"{margin}," | return line :: later
    let code := (line.splitOn "--").head!.trimAsciiEnd.copy
    let ended := s!"{code},{line.drop code.length}"
    return if after.isEmpty then ended :: rest else ended :: s!"{margin} {after}" :: rest

/-- Indents further lines relative to the first. What hung to the left of it moves to its right. -/
def Piece.realign (piece : Piece) (text : String) : String :=
  let column := (piece.source.toPosition (piece.stx.getPos?.getD 0)).column
  let lines := text.splitOn "\n"
  let least := (lines.tail.map fun line => (line.toList.takeWhile (· == ' ')).length).min?.getD 0
  let shift (line : String) :=
    if piece.lead.isEmpty && least ≥ column then (line.drop column).copy
    else "  " ++ line.drop least
  "\n".intercalate (withCommasLast (lines.head! :: lines.tail.map shift))

/-- Its `count` likeliest texts, and its own. With `holes`, each nested proof becomes a goal. -/
public def Piece.spell (piece : Piece) (dictionary : Dictionary) (count : Nat) (holes := false) :
    MetaM (Array String) := do
  let some range := piece.stx.getRange? | return #[]
  let extract := String.Pos.Raw.extract piece.source.source
  let mut texts : Spellings := #[("", 0)]
  let mut done := range.start
  for slot in slotsOf holes piece.stx do
    let (stx, spellings) ← match slot with
      | .identifier stx isField => pure (stx, ← Hammer.spell dictionary stx.getId isField)
      | .proof stx => pure (stx, #[("?_", 0)])
    let some { start, stop } := stx.getRange? | continue
    let between := extract done start
    texts := likeliest count <| texts.flatMap fun (text, before) =>
      spellings.map fun (word, weight) => (text ++ between ++ word, before + weight)
    done := stop
  let (all, own) := (texts.map (·.1 ++ extract done range.stop), extract range.start range.stop)
  let all := if holes || all.contains own then all else all.insertIdx! 1 own
  return all.map fun text => piece.lead ++ piece.realign text ++ piece.trail

end Daps.Hammer
