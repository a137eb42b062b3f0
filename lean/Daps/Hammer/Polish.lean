module

public import Daps.Hammer.Script
import Daps.Hammer.Lists
import Daps.Hammer.Run
import Lean.Elab.Tactic.SimpTrace
import Lean.Util.NumObjs

/-!
Makes a proof worth keeping. Each change is kept only if the changed part still closes its goal, so
polishing can stop at any time.
-/

namespace Daps.Hammer
open Lean Meta Elab

/-- Has the reading of `IO.monoMsNow` at which to stop. -/
abbrev PolishM := ReaderT Nat TermElabM

def isLate : PolishM Bool := return (← IO.monoMsNow) ≥ (← read)

def Proof.withStep (proof : Proof) (step : Step) : Proof := { proof with taken.step := step }

def Proof.isSound (proof : Proof) : PolishM Bool := do
  if ← isLate then return false
  proof.taken.before.run proof.closes

/-- The first of the `changes` that still is a proof, or else `proof`. -/
def Proof.orBetter (proof : Proof) (changes : List Proof) : PolishM Proof := do
  let changes := (changes.eraseDupsBy (·.text == ·.text)).filter (·.text != proof.text)
  return (← changes.findM? (·.isSound)).getD proof

def Proof.withFacts (proof : Proof) (facts : Array Fact) : Proof :=
  proof.withStep { proof.taken.step with facts }

def Proof.replacing (proof : Proof) (old new : String) : Proof :=
  let { write, facts } := proof.taken.step
  proof.withStep { facts, write := fun texts => (write texts).replace old new }

/-- Keeps the facts that the step's term mentions. What holds by `rfl` leaves no trace there. -/
def keepUsed (proof : Proof) : PolishM Proof := do
  let { step, before, after, .. } := proof.taken
  if step.facts.isEmpty && !step.text.endsWith grindOptions then return proof
  after.restore
  let used ← constantsThrough before.state.meta.core.env (← instantiateMVars (.mvar before.goal))
  let used := NameSet.ofArray (used.toArray.map privateToUserName)
  let isUsed (fact : Fact) := fact.name.isAnonymous || used.contains (privateToUserName fact.name)
  let mayBeUsed ← step.facts.filterM fun fact =>
    pure (isUsed fact || !wasOriginallyTheorem after.meta.core.env fact.name)
      <||> isRflTheorem fact.name
  let shorter := [step.facts.filter isUsed, mayBeUsed].map proof.withFacts
  -- `grind` uses an `ext` lemma of its own accord, and refuses it in its list.
  let unlisted := if step.text.contains grindOptions then [proof.withFacts #[]] else []
  let plain := (shorter ++ unlisted).map (·.replacing grindOptions "")
  -- With no time left, the final check is the judge.
  if ← isLate then return plain.headD proof else proof.orBetter (plain ++ shorter)

/-- Drops runs of `length` facts, the least likely first, and then shorter runs. -/
partial def dropFacts (proof : Proof) (length : Nat) : PolishM Proof := do
  let mut proof := proof
  let mut stop := proof.taken.step.facts.size
  while stop > 0 do
    let facts := proof.taken.step.facts
    proof ← proof.orBetter [proof.withFacts (facts.take (stop - length) ++ facts.drop stop)]
    stop := stop - length
  if length ≤ 1 then return proof else dropFacts proof (length / 2)

/-- Drops the side steps that came with another theorem's proof, the last first. -/
def dropAsides (proof : Proof) : PolishM Proof := do
  let lines := proof.taken.step.text.splitOn "\n"
  let blocks := (lines.splitBy fun _ line => line.startsWith " ").map ("\n".intercalate ·)
  unless proof.taken.step.facts.isEmpty && blocks.length > 1 do return proof
  let withOnly (kept : List String) := proof.withStep (.plain ("\n".intercalate kept))
  withOnly <$> blocks.zipIdx.foldrM (init := blocks) fun (block, number) kept => do
    let isAside := ["have", "obtain", "let"].any fun (word : String) => block.startsWith word
    let fewer := kept.eraseIdx number
    return if ← pure isAside <&&> (withOnly fewer).isSound then fewer else kept

/-- A `simp` that leaves goals breaks when the simp set grows, so it gets its `only` list. -/
def squeeze (proof : Proof) : PolishM Proof := do
  let text := proof.taken.step.text
  if proof.children.isEmpty || !(text == "simp" || text.startsWith "simp [") then return proof
  let squeezed? ← proof.taken.before.run fun goal => within (600 + 2 * proof.taken.cost) do
    let some sequence ← parseTactics text | failure
    let (call, found) := (sequence[0][0][0], ← IO.mkRef "")
    discard <| Tactic.run goal do
      let { ctx, simprocs, .. } ← Tactic.mkSimpContext call (eraseLocal := false)
      let (_, stats) ← simpGoal goal ctx simprocs
      let only ← Tactic.mkSimpCallStx call stats.usedTheorems
      found.set ((← PrettyPrinter.ppTactic only).pretty 100000)
    found.get
  proof.orBetter (squeezed?.toList.map (proof.withStep <| .plain ·))

def Proof.single (proof : Proof) (text : String) : Proof :=
  { taken := { proof.taken with step := .plain text, cost := proof.steps.foldl (· + ·.cost) 0 } }

/-- A chain of `apply`s reads best as its term. -/
def asTerm (proof : Proof) : PolishM Proof := do
  let isDirect (text : String) := ["apply", "exact", "assumption", "rfl", "solve_by_elim", "intro",
    "constructor", "rename_i"].any fun (word : String) => text.startsWith word
  let text := proof.text
  unless proof.steps.all (isDirect ·.step.text) && (text.contains ' ' || text == "solve_by_elim") do
    return proof
  let term? ← proof.taken.before.run fun goal => within 2000 do
    discard (runText text goal)
    let term ← instantiateMVars (.mvar goal)
    if (← term.numObjs) > 1500 then failure
    return s!"exact {← oneLine term}"
  let limit := if text.startsWith "solve_by_elim" then 80 else min 90 (text.length + 8)
  proof.orBetter ((term?.filter (·.length ≤ limit)).toList.map proof.single)

/-- One line for a step whose goals all have the same proof, or for two rewrites in a row. -/
def merge (proof : Proof) : PolishM Proof := do
  let text := proof.taken.step.text
  let some first := proof.children[0]? | return proof
  let next := first.taken.step.text
  if let (1, some joined) := (proof.children.size, joinRewrites? text next) then
    return ← proof.orBetter [{ proof.withStep (.plain joined) with children := first.children }]
  let line := s!"{text} <;> {first.text}"
  if proof.children.size == 1 || line.contains '\n' then return proof
  let isAlike (child : Proof) := child.children.isEmpty && child.text.take 4 == first.text.take 4
  unless proof.children.all isAlike do return proof
  let longest := proof.children.foldl (init := next) fun longest child =>
    if child.text.length > longest.length then child.text else longest
  proof.orBetter [proof.single s!"{text} <;> {longest}"]

/-- The names that the first step gives, if it is a `rename_i`. -/
def Proof.givenNames (proof : Proof) : List String :=
  match proof.taken.step.text.splitOn " " with
  | "rename_i" :: names => names
  | _ => []

/-- With `_` for each name that the text does not have. -/
def usedOf (names : List String) (text : String) : List String :=
  let words := (text.split fun c => !isIdRest c).toStringList
  names.map fun name => if words.contains name then name else "_"

/-- Leaves out the first step if what follows does without, and names that are not used. -/
def dropStep (proof : Proof) : PolishM Proof := do
  let #[child] := proof.children
    | let leaves := proof.children.toList.filter (·.children.isEmpty)
      proof.orBetter ((leaves.take 1).map ({ · with taken.before := proof.taken.before }))
  let names := (usedOf proof.givenNames child.text).dropWhile (· == "_")
  proof.orBetter [if names.isEmpty then { child with taken.before := proof.taken.before }
    else proof.withStep (.plain (" ".intercalate ("rename_i" :: names)))]

/-- `cases x with | nil => …`, for bullets that begin by naming what `cases` has added. -/
def asAlternatives (proof : Proof) (names : Array (List String)) : PolishM Proof := do
  let text := proof.taken.step.text
  unless ["cases", "induction", "fun_induction"].contains (text.splitOn " ").head!
      && !text.contains '\n' && proof.children.any (!·.givenNames.isEmpty) do return proof
  let write (mark : String) : PolishM Proof := do
    let lines ← (proof.children.zip names).mapM fun (child, names) => do
      let tag ← child.taken.before.run fun goal => goal.getTag
      let body := (if child.givenNames.isEmpty then child else child.children[0]?.getD child).text
      let constructor := tag.eraseMacroScopes.componentsRev.headD default
      let pattern := s!"{mark}{constructor}" :: usedOf names body
      let gap := if body.contains '\n' then "\n  " else " "
      return s!"| {" ".intercalate pattern} =>{gap}{body.replace "\n" "\n  "}"
    return proof.single ("\n".intercalate (s!"{text} with" :: lines.toList))
  proof.orBetter [← write "", ← write "@"]

/-- Brings the lists down to what was used, which also makes all later checks quick. -/
partial def trim (proof : Proof) : PolishM Proof := do
  keepUsed { proof with children := ← proof.children.mapM trim }

partial def refine (proof : Proof) : PolishM Proof := do
  let names := proof.children.map (·.givenNames)
  let proof := { proof with children := ← proof.children.mapM refine }
  if ← isLate then return proof
  let count := proof.taken.step.facts.size
  let proof ← dropFacts (← dropAsides proof) (if count > 6 then count / 2 else 1)
  let proof ← proof.orBetter [proof.replacing grindOptions "", proof.replacing " -verbose" ""]
  let proof ← proof.orBetter [proof.replacing "simp_all" "simp"]
  let proof ← proof.orBetter [proof.replacing " (maxDepth := 4)" "",
    proof.replacing " <;> assumption" ""]
  let proof ← proof.orBetter [proof.replacing "ring1" "ring", proof.replacing "abel1" "abel"]
  asAlternatives (← merge (← asTerm (← squeeze (← dropStep proof)))) names

/-- Shortens a proof until `deadline`, a reading of `IO.monoMsNow`. -/
public def polish (proof : Proof) (deadline : Nat) : TermElabM Proof := do
  refine (← trim proof deadline) deadline

end Daps.Hammer
