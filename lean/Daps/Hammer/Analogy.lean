module

public import Daps.Hammer.Site
import Daps.Hammer.Run
import Lean.DeclarationRange
import Lean.Meta.Instances
import Lean.Parser.Command

/-!
Proof by analogy: replays the source of a similar theorem's proof, with its lemmas, definitions and
variables swapped for the goal's.

The proof is taken a tactic at a time, and each in its most likely spellings until one runs. What
has run when none does is still a step, whose goals the search takes over.
-/

namespace Daps.Hammer
open Lean Meta Elab Wire

/-- What may stand in for each constant, best first, with a log-weight. -/
abbrev Analogues := Array (Name × Array (Name × Float))

structure Sibling where
  name : Name
  likeness : Float
  /-- Its declaration's text, or nothing for one of this file. -/
  text : String
  analogues : Analogues

def Sibling.ofValue? : Value → Option Sibling
  | .array #[.str name, .float likeness, .str text, .map table] =>
    let analogue? : Value → Option (Name × Float)
      | .array #[.str name, .float weight] => some (name.toName, weight)
      | _ => none
    let analogues := table.map fun (cited, found) => (cited.toName, found.asArray.filterMap analogue?)
    some { name := name.toName, likeness, text, analogues }
  | _ => none

def Sibling.source (sibling : Sibling) : CoreM String := do
  let some { range, .. } := declRangeExt.find? (← getEnv) sibling.name (asyncMode := .local)
      |>.filter fun _ => sibling.text.isEmpty
    | return sibling.text
  let map ← getFileMap
  return String.Pos.Raw.extract map.source (map.ofPosition ⟨range.pos.line, 0⟩)
    (map.ofPosition range.endPos)

/-- Whether a proof could not be kept: it has a gap, searches, or needs DAPS or native code. -/
def isUnfinished (proof : Syntax) : Bool := Option.isSome <| proof.find? fun
  | .atom _ word => word.endsWith "?" && word.length > 3 || word.startsWith "daps_"
    || ["sorry", "admit", "stop", "native_decide", "hint", "hammer"].contains word
  | .ident _ _ name _ => name == `suggestions || name == `native
  | _ => false

/-- A tactic of a sibling's proof. `lead` makes one of a term. -/
structure Piece where
  stx : Syntax
  lead : String := ""

def piecesOf (command : Syntax) : Array Piece := Id.run do
  let some value := command.find? (·.isOfKind ``Parser.Command.declValSimple) | return #[]
  let term := value[1]
  if isUnfinished term then return #[]
  unless term.isOfKind ``Parser.Term.byTactic do return #[{ stx := term, lead := "exact " }]
  let sequence := term[1][0]
  let items := if sequence.isOfKind ``Parser.Tactic.tacticSeqBracketed then sequence[1] else sequence[0]
  return items.getSepArgs.map ({ stx := · })

/-- The definitions that only the sibling's statement has give way to those that only the goal has. -/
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
      let isAlike (other : Local) := other.isProof == one.isProof && other.type.isSort == one.type.isSort
      if let some index := spare.findFinIdx? isAlike then
        pairs := pairs.push (one.text, spare[index].text)
        spare := spare.eraseIdx index
    return pairs

/-- The ways to write a stretch of text, with log-weights. -/
abbrev Spellings := Array (String × Float)

def likeliest (count : Nat) (spellings : Spellings) : Spellings :=
  (spellings.insertionSort (·.2 > ·.2)).foldl (init := #[]) fun kept spelling =>
    if kept.size == count || kept.any (·.1 == spelling.1) then kept else kept.push spelling

def lastPart (name : Name) : String := (privateToUserName name).componentsRev.head!.toString

/-- An identifier may start with a variable or with a constant's name, and go on with fields. -/
def spell (analogues : Analogues) (locals : Array (String × String)) (identifier : Name) :
    MetaM Spellings := do
  let mut spellings : Spellings := #[("", 0)]
  let mut written := Name.anonymous
  for part in identifier.components do
    let (word, isFirst) := (part.toString, written.isAnonymous)
    written := written ++ part
    let extend (word : String) (weight : Float) : Spellings := spellings.map fun (text, before) =>
      (if isFirst then word else s!"{text}.{word}", before + weight)
    let candidates := analogues.filter (lastPart ·.1 == word)
    if let some (_, other) := locals.find? (isFirst && ·.1 == word) then
      spellings := extend other 0
    else if isFirst && (← getLCtx).usesUserName part then
      spellings := extend word 0
    else if let some (_, found) := candidates.find? (written.isSuffixOf <| privateToUserName ·.1) then
      spellings ← found.mapM fun (name, weight) => return (← resolvingName name, weight - found[0]!.2)
      -- It may be a field of the term before it.
      spellings := spellings ++ found.map fun (name, weight) => (lastPart name, weight - found[0]!.2 - 3)
    else if let some (_, found) := candidates[0]? then
      spellings := found.flatMap fun (name, weight) => extend (lastPart name) (weight - found[0]!.2)
    else spellings := extend word 0
  return spellings

/-- The identifiers that were written, and whether each is a field after a term or a dot. -/
partial def identifiersOf (stx : Syntax) : Array (Syntax × Bool) :=
  if stx.isIdent then #[(stx, false)]
  else if stx.isOfKind hygieneInfoKind then #[]
  else if stx.isOfKind choiceKind then identifiersOf stx[0]
  else if stx.isOfKind ``Parser.Term.namedArgument then identifiersOf stx[3]
  else if stx.isOfKind ``Parser.Term.proj && stx[2].isIdent then
    (identifiersOf stx[0]).push (stx[2], true)
  else if stx.isOfKind ``Parser.Term.dotIdent then #[(stx[1], true)]
  else stx.getArgs.flatMap identifiersOf

/-- The likeliest texts of a piece, with its further lines indented relative to its first. -/
def spellPiece (source : String) (analogues : Analogues) (locals : Array (String × String))
    (piece : Piece) : MetaM (Array String) := do
  let some range := piece.stx.getRange? | return #[]
  let mut texts : Spellings := #[(piece.lead, 0)]
  let mut done := range.start
  for (identifier, isField) in identifiersOf piece.stx do
    let some { start, stop } := identifier.getRange? | continue
    let between := String.Pos.Raw.extract source done start
    let spellings ← if !isField then spell analogues locals identifier.getId else
      let fields ← spell analogues #[] (`«_» ++ identifier.getId)
      pure <| fields.map fun (text, weight) => (".".intercalate (text.splitOn ".").tail, weight)
    texts := likeliest 10 <| texts.flatMap fun (text, before) =>
      spellings.map fun (word, weight) => (text ++ between ++ word, before + weight)
    done := stop
  let rest := String.Pos.Raw.extract source done range.stop
  let asWritten := piece.lead ++ String.Pos.Raw.extract source range.start range.stop
  let all := texts.map (·.1 ++ rest)
  let all := if all.contains asWritten then all else all.insertIdx! 1 asWritten
  let column := (source.toFileMap.toPosition range.start).column
  return all.map fun text =>
    let lines := text.splitOn "\n"
    let indentation (line : String) := (line.toList.takeWhile (· == ' ')).length
    let least := (lines.tail.map indentation).min?.getD 0
    -- What hangs to the left of the first line moves to the right of it.
    let shift (line : String) := if piece.lead.isEmpty && least ≥ column then (line.drop column).copy
      else "  " ++ line.drop least
    "\n".intercalate (lines.head! :: lines.tail.map shift)

/-- Runs the first of `texts` that works. -/
def firstThatRuns (texts : Array String) (goals : List MVarId) :
    TermElabM (Option (String × List MVarId)) := do
  let state ← saveState
  for text in texts do
    let some tactics ← parseTactics text | continue
    if let some remaining ← within 1500 (runTactics tactics goals) then return (text, remaining)
    state.restore
  return none

def replay (site : Site) (sibling : Sibling) : TermElabM Step :=
  withoutModifyingState do
    let source ← sibling.source
    let some command ← parseWith (Parser.categoryParserFn `command) source
      | throwError "the sibling does not parse here"
    let env ← getEnv
    let statement := (env.findConstVal? sibling.name).elim default (·.type)
    let known := sibling.analogues.map fun (cited, found) => (cited, found.filter (env.contains ·.1))
    let analogues := known.filter (!·.2.isEmpty) ++ (← swappedDefinitions site statement)
    let locals ← swappedLocals site statement
    let mut goals := [site.goal]
    let mut lines := #[]
    for piece in piecesOf command do
      if goals.isEmpty then break
      let texts ← goals.head!.withContext (spellPiece source analogues locals piece)
      -- The goal may have hypotheses already that the sibling's term takes as arguments.
      let applied := if piece.lead.isEmpty then #[] else
        (texts.take 3).map fun text => s!"apply {text.drop piece.lead.length}"
      match ← firstThatRuns (texts ++ applied) goals with
      | some (text, remaining) => (lines, goals) := (lines.push text, remaining)
      | none => unless texts.any (·.startsWith "intro") do break
    if lines.isEmpty then throwError "none of the sibling's proof runs"
    return .plain ("\n".intercalate lines.toList)

/-- Replays the siblings of the search's first goal. -/
public def analogy : Move where
  name := "analogy"
  offers site := do
    unless site.path.isEmpty do return #[]
    let .ok found ← querySiblings site.goal 12 | return #[]
    return (found.filterMap Sibling.ofValue?).mapIdx fun rank sibling =>
      { step := replay site sibling
        weight := (min 1 sibling.likeness) ^ 2 / (rank + 1).toFloat.sqrt }

end Daps.Hammer
