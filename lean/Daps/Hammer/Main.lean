module

public import Daps.Hammer.Check
public import Daps.Hammer.Search
import Daps.Hammer.Analogy
import Daps.Hammer.Chains
import Daps.Hammer.Closers
import Daps.Hammer.Learned
import Daps.Hammer.Lists
import Daps.Hammer.Polish
import Daps.Hammer.Registry
import Daps.Hammer.Run
import Daps.Hammer.Structure

/-! The hammer from start to end: select, search, polish and check, all within the limit. -/

public section

/-- The default time limit of `daps_hammer`. -/
register_option daps.hammer.seconds : Nat := {
  defValue := 5
  descr := "the time limit of `daps_hammer`, in seconds"
}

/-- How many attempts `daps_hammer` runs at once. -/
register_option daps.hammer.threads : Nat := {
  defValue := 0
  descr := "how many attempts `daps_hammer` runs at once (0: one for each core, up to 8)"
}

namespace Daps.Hammer
open Lean Meta Elab

/-- How to run the hammer. -/
structure Settings where
  /-- The time limit. -/
  milliseconds : Nat
  /-- How many attempts run at once. -/
  threads : Nat
  /-- The user's own premises, which go first at every goal. -/
  given : Array Fact := #[]
  /-- Whether to select premises and siblings. -/
  selects : Bool := true
  /-- Lemmas that it must not use. -/
  barred : NameSet := {}
  /-- Changes the learned schedule, to measure another. -/
  adjust : Schedule → Schedule := id
  /-- Moves besides the hammer's own. -/
  more : Array Move := #[]
  /-- Shared with other searches on the same goal. -/
  memo? : Option Memo := none

/-- The settings that the user's options give. -/
def Settings.ofOptions (options : Options) : Settings where
  milliseconds := 1000 * daps.hammer.seconds.get options
  threads := match daps.hammer.threads.get options with
    | 0 => min 8 (max 1 (System.Platform.Internal.getHardwareConcurrency ()).toNat)
    | threads => min 64 threads

/-- What came of it. -/
structure Result where
  /-- The best proof. -/
  checked? : Option Checked := none
  /-- The first goal's premises. -/
  facts : Array Fact
  /-- All attempts of the last search. -/
  log : Array Attempt := #[]
  /-- The numbers of those that made its proof. -/
  used : Array Nat := #[]
  /-- Whether it stopped for lack of time, and not of things to try. -/
  timedOut : Bool := false
  /-- How far the index is, while it is being built. -/
  progress? : Option String := none

/-- How long a proof that was found just in time may take to be checked. -/
private def graceMilliseconds : Nat := 120

private def maxPolishMilliseconds : Nat := 1000

/-- How many premises the first goal gets, and each later one. -/
private def firstCount : Nat := 128
private def laterCount : Nat := 40

private def config (count : Nat) : LibrarySuggestions.Config :=
  { maxSuggestions := count, caller := "daps_hammer" }

/-- A later goal's own premises, and the best of the goal before. -/
private def selectAgain (settings : Settings) (env : Environment) (shunned : NameSet)
    (goal : MVarId) (earlier : Array Fact) : TermElabM (Array Fact) := do
  unless settings.selects do return earlier
  let .ok ranking ← withEnv env (query goal (config laterCount)) | return earlier
  let mut facts := #[]
  for premise in ranking.premises do
    if shunned.contains premise.name || settings.given.any (·.name == premise.name) then continue
    match earlier.find? (·.name == premise.name) with
    | some { text, score, .. } =>
      facts := facts.push { premise with text, score := max premise.score (score / 2) }
    | none => facts := facts.push (← Fact.ofPremise premise)
  for fact in (earlier.drop settings.given.size).take 8 do
    unless facts.any (·.name == fact.name) do
      facts := facts.push { fact with score := fact.score / 2 }
  -- The user's premises are surely needed somewhere, but not at every step.
  return settings.given.map ({ · with score := 0.5 }) ++ facts.insertionSort (·.score > ·.score)

/-- Polishes and checks. Waiting for the file's earlier proofs, as the kernel must, is not timed. -/
private def finish (proof : Proof) (goals : List MVarId) (deadline : Nat) :
    TermElabM (Option Checked) := do
  let (start, started) := (← saveState, ← IO.monoMsNow)
  let (polished, rough) := (← IO.mkRef none, ← IO.mkRef none)
  awaitEarlierProofs
  let now ← IO.monoMsNow
  let deadline := deadline + (now - started)
  let heartbeats := (← readThe Core.Context).maxHeartbeats / 1000
  let checkFirst (result : IO.Ref (Option Checked)) (proofs : List Proof) : TermElabM Unit := do
    for text in (proofs.map (·.text)).eraseDups do
      start.restore
      if let some checked ← within heartbeats (check text goals) then return ← result.set checked
  let polishUntil (stop : Nat) := return (← within 0 (polish proof stop)).getD proof
  -- The rough proof stands by, in case the polished one comes too late or fails.
  let jobs := [
    do checkFirst polished [← polishUntil (min (deadline - 100) (now + maxPolishMilliseconds))],
    do checkFirst rough [← polishUntil 0, proof]]
  discard <| runUntil (deadline + graceMilliseconds) jobs (Option.isSome <$> polished.get)
  return (← polished.get).or (← rough.get)

/-- Searches until a proof passes the check. -/
private partial def searchFor (search : Search) (settings : Settings) (goals : List MVarId)
    (deadline : Nat) (result : Result) : TermElabM Result := do
  let inTime ← runUntil deadline (.replicate settings.threads search.work) search.hasProof
  let (proofs, log) ← search.harvest
  for proof in proofs do
    if let some checked ← finish proof goals deadline then
      return { result with checked? := checked, log, used := proof.steps.filterMap (·.attempt?) }
  let timedOut := !inTime || (← IO.monoMsNow) ≥ deadline
  if proofs.isEmpty || timedOut then return { result with log, timedOut }
  searchFor search settings goals deadline result

private def rankUntil (deadline : Nat) (goal : MVarId) : TermElabM Ranking := do
  let answer ← IO.mkRef ({ progress? := "the server has not answered" }, ← Core.getMessageLog)
  let ask : TermElabM Unit := do answer.set (← rank goal (config firstCount), ← Core.getMessageLog)
  discard <| runUntil deadline [ask]
  let (ranking, messages) ← answer.get
  Core.setMessageLog messages
  return ranking

/--
The first goal's premises, and the deadline. A batch build waits for the index and for earlier
proofs, which is not the hammer's time. In the editor, the server gets part of that time.
-/
private def selectFirst (settings : Settings) (goal : MVarId) : TermElabM (Result × Nat) := do
  let started ← IO.monoMsNow
  unless settings.selects do return ({ facts := settings.given }, started + settings.milliseconds)
  let isEditor ← inEditor
  let ranking ← if isEditor then rankUntil (started + settings.milliseconds * 2 / 3) goal
    else rank goal (config firstCount)
  let premises := ranking.premises.filter fun premise => settings.given.all (·.name != premise.name)
  let facts := settings.given ++ (← premises.mapM (Fact.ofPremise ·))
  let now ← IO.monoMsNow
  let start := if isEditor then started else max started (now - 50)
  return ({ facts, progress? := ranking.progress? }, start + settings.milliseconds)

/--
Looks for a proof of the first of `goals`, and leaves the state as it is. If the proof has doubtful
lemmas, the rest of the time goes to finding one without them.
-/
def hammer (settings : Settings) (goals : List MVarId) : TermElabM Result :=
  goals.head!.withContext <| withEnableInfoTree false do
    let (goal, env) := (goals.head!, ← getEnv)
    let (first, deadline) ← selectFirst settings goal
    let moves := closers ++ lists ++ chainMoves ++ structural ++ settings.more
      ++ (← if settings.selects then analogies goal else pure #[])
      ++ (registered.getState env).flatMap (registeredMoves · |>.toArray)
    let mut shunned := settings.barred
    let mut best? : Option Result := none
    repeat
      let facts := first.facts.filter (!shunned.contains ·.name)
      let select := selectAgain settings env shunned
      -- What the memo has proved may cite a lemma that is shunned since.
      let memo? := settings.memo?.filter fun _ => best?.isNone
      let search ← Search.new goal moves (settings.adjust learned) facts select shunned memo?
      let result ← searchFor search settings goals deadline first
      let some { doubts, .. } := result.checked? | return best?.getD result
      if doubts.isEmpty then return result
      best? := best? <|> result
      if doubts.all (shunned.contains ·.1) then break
      shunned := shunned.insertMany (doubts.map (·.1))
    return best?.getD first

end Daps.Hammer
