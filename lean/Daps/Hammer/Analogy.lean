module

public import Daps.Hammer.Spelling
import Daps.Hammer.Run
import Lean.DeclarationRange
import Lean.Parser.Command

/-!
Proof by analogy: replays the source of a similar theorem's proof in the goal's own words.

The proof is taken a tactic at a time, and each in its likeliest spellings until one runs. What has
run when none does is still a step, whose goals the search takes over. There, the single tactics of
all siblings are moves too.
-/

namespace Daps.Hammer
open Lean Meta Elab Wire

/-- A similar theorem. -/
public structure Sibling where
  /-- Its name. -/
  name : Name
  /-- How like the goal it is, up to 1. -/
  weight : Float
  /-- Its declaration. -/
  source : FileMap
  /-- The term after its `:=`. -/
  proof : Syntax
  /-- For the lemmas of its proof. -/
  analogues : Analogues
  /-- From its statement to the goal. -/
  dictionary : TermElabM (Option Dictionary)

def textInThisFile (name : Name) : CoreM String := do
  let some { range, .. } := declRangeExt.find? (← getEnv) name (asyncMode := .local) | return ""
  let map ← getFileMap
  return String.Pos.Raw.extract map.source (map.ofPosition ⟨range.pos.line, 0⟩)
    (map.ofPosition range.endPos)

/-- Reads the server's description. The sibling must parse with the notation that is in force. -/
def Sibling.read? (site : Site) (rank : Nat) (value : Value) : TermElabM (Option Sibling) := do
  let .array #[.str name, .float likeness, .str text, .map table] := value | return none
  let text ← if text.isEmpty then textInThisFile name.toName else pure text
  let command? ← parseWith (Parser.categoryParserFn `command) text
  let some value := command?.bind (·.find? (·.isOfKind ``Parser.Command.declValSimple))
    | return none
  if (value.find? isUnkeepable).isSome then return none
  let analogue? : Value → Option (Name × Float)
    | .array #[.str name, .float weight] => some (name.toName, weight)
    | _ => none
  let lemmas := table.map fun (cited, found) => (cited.toName, found.asArray.filterMap analogue?)
  let weight := (min 1 likeness) ^ 2 / (rank + 1).toFloat.sqrt
  let statement := ((← getEnv).findConstVal? name.toName).elim default (·.type)
  let dictionary ← once none <|
    site.goal.withContext (some <$> Dictionary.new site statement lemmas)
  return some {
    name := name.toName, weight, source := text.toFileMap, proof := value[1], analogues := lemmas
    dictionary }

/-- Those of the `count` most similar theorems whose proofs can be read here. -/
public def siblingsOf (site : Site) (count : Nat) : TermElabM (Array Sibling) := do
  let .ok found ← querySiblings site.goal count | return #[]
  found.zipIdx.filterMapM fun (value, rank) => Sibling.read? site rank value

/-- Each rule of a `rw` is a piece, since the first may carry over where the second does not. -/
public def Sibling.piecesOf (sibling : Sibling) (stx : Syntax) : Array Piece :=
  let source := sibling.source
  if stx.isOfKind ``Parser.Tactic.rwSeq && stx[1][0].getNumArgs == 0 && stx[3].isNone then
    stx[2][1].getSepArgs.map ({ source, stx := ·, lead := "rw [", trail := "]" })
  else #[{ source, stx }]

def Sibling.pieces (sibling : Sibling) : Array Piece :=
  if sibling.proof.isOfKind ``Parser.Term.byTactic then
    (itemsOf sibling.proof[1]).flatMap sibling.piecesOf
  else #[{ source := sibling.source, stx := sibling.proof, lead := "exact " }]

/-- Runs the first of `texts` that works. None gets all of the budget that is left. -/
def firstThatRuns (texts : Array String) (goals : List MVarId) :
    TermElabM (Option (String × List MVarId)) := do
  let state ← saveState
  let { initHeartbeats, maxHeartbeats, .. } ← readThe Core.Context
  for text in texts do
    let left := (initHeartbeats + maxHeartbeats - (← IO.getNumHeartbeats)) / 1000
    if left < 20 then break
    let some tactics ← parseTactics text | continue
    if let some remaining ← within (2 * left / 3) (runTactics tactics goals) then
      return (text, remaining)
    state.restore
  return none

/-- A term may take the goal's hypotheses as arguments, and its nested proofs may be left open. -/
def looser (piece : Piece) (dictionary : Dictionary) (texts : Array String) :
    MetaM (Array String) := do
  let instead (tactic : String) (texts : Array String) := texts.filterMap fun text =>
    (text.dropPrefix? "exact ").map (s!"{tactic} {·}")
  let hasProofs := (piece.stx.find? (·.isOfKind ``Parser.Term.byTactic)).isSome
  let holed ← if hasProofs then piece.spell dictionary 3 (holes := true) else pure #[]
  return instead "apply" (texts.take 3) ++ instead "refine" holed
    ++ holed.filter (!·.startsWith "exact ")

/-- As many of the pieces as run on the goal, in its own words. -/
public def replay (site : Site) (pieces : Array Piece) (dictionary : Dictionary) :
    TermElabM Step := do
  let start ← saveState
  let mut goals := [site.goal]
  let mut lines := #[]
  -- What has run before a tactic was left out. It stands, unless the rest closes the goal.
  let mut safe? := none
  for piece in pieces do
    let goal :: _ := goals | break
    let texts ← goal.withContext (piece.spell dictionary 10)
    let found? ← match ← firstThatRuns texts goals with
      | none => firstThatRuns (← goal.withContext (looser piece dictionary texts)) goals
      | found? => pure found?
    if let some (text, remaining) := found? then
      goals := remaining
      lines := (lines.back?.bind (joinRewrites? · text)).elim (lines.push text) lines.pop.push
    else if texts.any (·.startsWith "intro") then continue
    else if safe?.isSome then break
    else safe? := some lines
  if !goals.isEmpty then lines := (safe?.filter (!·.isEmpty)).getD lines
  if lines.isEmpty then failure
  start.restore
  return .plain ("\n".intercalate lines.toList)

/-- Its whole proof, and that once more with bolder swaps. -/
public def Sibling.replays (sibling : Sibling) (site : Site) : Array Offer :=
  let offer (change : Dictionary → Dictionary) (weight : Float) : Offer := ⟨do
    let some dictionary ← sibling.dictionary | failure
    replay site sibling.pieces (change dictionary), weight⟩
  let plain := #[offer id sibling.weight]
  if sibling.pieces.size ≤ 1 then plain else plain.push (offer (·.bolder) (sibling.weight / 2))

/-- The tactics of a proof that have no others in them, at any depth. -/
public partial def leavesOf (stx : Syntax) : Array Syntax :=
  let nested := stx.getArgs.flatMap leavesOf
  if !stx.isOfKind ``Parser.Tactic.tacticSeq then nested
  else nested ++ (itemsOf stx).filter fun item =>
    (item.find? (·.isOfKind ``Parser.Tactic.tacticSeq)).isNone

/-- The siblings' tactics, each with the weight of all that use it. A bare word has its own move. -/
def singleTactics (siblings : Array Sibling) : TermElabM (Array Offer) := do
  let mut weights : Std.HashMap String Float := {}
  for sibling in siblings do
    let some dictionary ← sibling.dictionary | continue
    for stx in (leavesOf sibling.proof).take 8 do
      for text in ← Piece.spell { source := sibling.source, stx } dictionary 1 do
        unless text.startsWith "intro" || ["simp", "rfl", "ext", "constructor"].contains text do
          weights := weights.insert text (weights.getD text 0 + sibling.weight)
  let sorted := weights.toArray.qsort fun one other =>
    one.2 > other.2 || one.2 == other.2 && one.1 < other.1
  return (sorted.take 24).map fun (text, weight) => .plain text (min 1 weight)

/-- The moves that draw on the siblings of `goal`. The server is asked when one is first tried. -/
public def analogies (goal : MVarId) : TermElabM (Array Move) := do
  let first : Place := { goal, state := ← saveState }
  let atFirst {α} (action : Site → TermElabM α) : TermElabM α := withoutModifyingState <|
    first.run fun goal => do action (← Site.new goal [] (pure #[]))
  let siblings ← once #[] <| atFirst (siblingsOf · 16)
  let tactics ← once #[] <| atFirst fun _ => do singleTactics ((← siblings).take 8)
  let whole (site : Site) : TermElabM (Array Offer) := do
    unless site.path.all (· == "intro") do return #[]
    return (← siblings).flatMap (·.replays site)
  return #[{ name := "analogy", offers := whole },
    { name := "analogy step", offers := fun _ => tactics }]

end Daps.Hammer
