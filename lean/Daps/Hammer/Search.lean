module

public import Daps.Hammer.Memo
public import Daps.Hammer.Schedule
public import Daps.Hammer.Site
public import Std.Sync.Mutex
import Daps.Hammer.Run
import Lean.Util.NumObjs

/-!
Best-first search over moves, shared by several threads.

A node is one goal with the state in which it is open. An attempt that leaves goals opens a frame,
whose goals become nodes one after the other, each in the state that proving the last one left. So
goals may share metavariables, and a hopeless first goal costs nothing for the others. No proof term
is ever merged: the result is a text, which is run again from the start.
-/

public section

namespace Daps.Hammer
open Lean Meta Elab

/-- A goal that is, or was, worked on. -/
structure Goal where
  private place : Place
  private site : Site
  /-- The step that named its hypotheses. -/
  private naming? : Option Taken
  private isProved : IO.Ref Bool
  private level : Float
  private progress : Float
  private size : Nat
  private key : UInt64
  /-- For the memo, as it was before `naming?`. -/
  private fingerprint? : Option UInt64

/-- A step whose goals are being proved. -/
structure Frame where
  private owner : Goal
  private taken : Taken
  private move : String
  private level : Float
  /-- The cost of all attempts below the same step on the first goal. -/
  private spent : IO.Ref Nat
  private proved : Array Proof := #[]
  private waiting : List MVarId

/-- A goal, and the frames that wait for it, innermost first. -/
structure Node extends Goal where
  private frames : List Frame

/-- Something to do on a node. -/
inductive Job where
  /-- Find the offers of the first of these moves. -/
  | consider (node : Node) (moves : List (Move × Entry))
  /-- Attempt the first of these offers. -/
  | attempt (node : Node) (move : Move) (entry : Entry) (offers : List Offer) (retries : Nat := 0)

/-- What the threads share. -/
structure Agenda where
  private jobs : Std.TreeMap Int (Job × Float) := {}
  private serial : Nat := 0
  private running : Nat := 0
  private seen : Std.HashSet UInt64 := {}
  private log : Array Attempt := #[]
  private proofs : List Proof := []

/-- One search. -/
structure Search where
  private factors : Factors
  private firstMoves : List (Move × Entry)
  private laterMoves : List (Move × Entry)
  /-- The premises of a later goal, given those of the goal before. -/
  private select : MVarId → Array Fact → TermElabM (Array Fact)
  /-- What no proof may mention. -/
  private shunned : NameSet
  private memo? : Option Memo
  private agenda : Std.Mutex Agenda

private abbrev SearchM := ReaderT Search TermElabM

private def maxDepth : Nat := 10

/-- What the search itself spends on an attempt, in thousands of heartbeats. -/
private def overhead : Nat := 6

private def valueMoves : List String := ["assumption", "infer_instance"]

private def Job.priority? (job : Job) (factors : Factors) : BaseIO (Option Float) := do
  let term (node : Node) (entry : Entry) : BaseIO Float := do
    let frame :: _ := node.frames | return entry.first
    return node.level + entry.later + factors.effort * effortOf (← frame.spent.get)
  match job with
  | .consider node ((_, entry) :: _) => term node entry
  | .attempt node _ entry (offer :: _) retries =>
    let own := entry.slope * offer.weight.log + factors.retries * retries.toFloat
    return some (own + (← term node entry))
  | _ => return none

private def post (job : Job) : SearchM Unit := do
  let { factors, agenda, .. } ← read
  let some priority ← job.priority? factors | return
  let rank := (-1000 * priority).toInt32.toInt * 16777216
  agenda.atomically <| modify fun agenda => { agenda with
    jobs := agenda.jobs.insert (rank + agenda.serial) (job, priority), serial := agenda.serial + 1 }

private def Node.isNeeded (node : Node) : BaseIO Bool :=
  return !(← node.isProved.get) && !(← node.frames.anyM (·.owner.isProved.get))

/-- The same for goals that differ only in the names and the order of their hypotheses. -/
private def keyOf (goal : MVarId) : MetaM UInt64 := do
  let { lctx, type, .. } ← goal.getDecl
  let hashes ← lctx.foldlM (init := #[]) fun hashes decl => do
    let hash := (← instantiateMVars decl.type).hash
    return if hashes.contains hash then hashes else hashes.push hash
  return mixHash (hashes.foldl (· + ·) 0) (← instantiateMVars type).cleanupAnnotations.hash

private def sizeOf (goal : MVarId) : MetaM Nat := do (← instantiateMVars (← goal.getType)).numObjs

private def fingerprintOf? (goal : MVarId) : SearchM (Option UInt64) := do
  (← read).memo?.bindM fun _ => fingerprint? goal

/-- Makes a node of a goal of the current state, unless the same work is under way. -/
private def openGoal (goal : MVarId) (frames : List Frame) (level progress : Float)
    (fingerprint? : Option UInt64) (facts : MVarId → TermElabM (Array Fact)) : SearchM Unit := do
  let search ← read
  let key ← keyOf goal
  if frames.any (·.owner.key == key) then return
  let outstanding ← (frames.flatMap (·.waiting)).foldlM (init := key) fun hash other =>
    return mixHash hash (← keyOf other)
  let isNew ← search.agenda.atomically <| modifyGet fun agenda =>
    (!agenda.seen.contains outstanding, { agenda with seen := agenda.seen.insert outstanding })
  unless isNew do return
  let before : Place := { goal, state := ← Term.saveState }
  let mut (place, naming?) := (before, none)
  if let some text ← goal.withContext renaming? then
    if let some [named] ← within 1000 (runText text goal) then
      place := { goal := named, state := ← Term.saveState }
      naming? := some { step := .plain text, before, after := place.state }
  let site ← place.run fun goal => Site.new goal (frames.map (·.move)) (facts goal)
  let node : Node := {
    place, site, naming?, isProved := ← IO.mkRef false, level, progress, key, frames
    size := ← sizeOf goal, fingerprint? }
  let moves := if frames.isEmpty then search.firstMoves else search.laterMoves
  -- A value that nothing has determined can be any.
  let isValue := !frames.isEmpty && !(← place.run fun _ => isProp site.target)
  post (.consider node (if isValue then moves.filter (valueMoves.contains ·.1.name) else moves))

/-- Goes on with a frame, in the state that its last step left. -/
private partial def advance (frame : Frame) (outer : List Frame) : SearchM Unit := do
  let search ← read
  match ← frame.waiting.filterM (not <$> ·.isAssigned) with
  | goal :: waiting =>
    let fingerprint? ← fingerprintOf? goal
    if let (some memo, some fingerprint) := (search.memo?, fingerprint?) then
      if let some proof ← memo.recalled? fingerprint goal then
        return ← advance { frame with waiting, proved := frame.proved.push proof } outer
    let progress := frame.proved.size.toFloat / (frame.proved.size + waiting.length + 1).toFloat
    let level := frame.level + search.factors.progress * progress
    openGoal goal ({ frame with waiting } :: outer) level progress fingerprint? fun goal => do
      let earlier ← withoutModifyingState <| frame.owner.place.run fun _ => frame.owner.site.facts
      search.select goal earlier
  | [] =>
    let proof : Proof := { taken := frame.taken, children := frame.proved }
    let proof := frame.owner.naming?.elim proof ({ taken := ·, children := #[proof] })
    if let (some memo, some fingerprint) := (search.memo?, frame.owner.fingerprint?) then
      memo.proofs.modify (·.insert fingerprint proof)
    let parent :: outer := outer
      | search.agenda.atomically <| modify fun agenda =>
          { agenda with proofs := proof :: agenda.proofs }
    -- Another proof may give the metavariables better values.
    unless frame.owner.site.target.hasExprMVar do frame.owner.isProved.set true
    advance { parent with proved := parent.proved.push proof } outer

private def measure (node : Node) (goals : List MVarId) : MetaM Leaving := do
  let size := (← goals.mapM sizeOf).sum
  let unknowns ← goals.anyM fun goal => return (← instantiateMVars (← goal.getType)).hasExprMVar
  let growth := ((size + 1).toFloat / (node.size + 1).toFloat).log
  return { goals := goals.length, growth, unknowns }

private def attempt (node : Node) (move : Move) (entry : Entry) (offer : Offer) (retries : Nat) :
    SearchM Unit := do
  let { factors, agenda, shunned, memo?, .. } ← read
  let ranOut ← IO.mkRef false
  let (beats, budget) := (← IO.getNumHeartbeats, entry.budget * 4 ^ retries)
  let result? ← node.place.run fun goal => within budget do
    let step ← offer.step
    let run := withCurrHeartbeats (runText step.text goal)
    let goals ← match memo?, node.fingerprint? with
      | some memo, some fingerprint => memo.unlessKnown fingerprint step.text budget ranOut run
      | _, _ => run
    unless goals.isEmpty do
      if move.mustClose || goals.length > 12 || node.frames.length ≥ maxDepth then failure
    let term ← instantiateMVars (.mvar goal)
    if term.hasSyntheticSorry then failure
    unless shunned.isEmpty do
      if (← constantsThrough node.place.state.meta.core.env term).any shunned.contains then failure
    return (step, goals, ← measure node goals)
  let cost := ((← IO.getNumHeartbeats) - beats) / 1000
  let spent ← node.frames.head?.elim (IO.mkRef 0) (pure ·.spent)
  unless node.frames.isEmpty do spent.modify (· + cost + overhead)
  let leaving := result?.elim {} (·.2.2)
  let line : Attempt := { leaving with
    move := move.name, parent? := node.frames.head?.bind (·.taken.attempt?)
    progress := node.progress, weight := offer.weight, retries, cost, ran := result?.isSome }
  let number ← agenda.atomically <| modifyGet fun agenda =>
    (agenda.log.size, { agenda with log := agenda.log.push line })
  let some (step, goals, _) := result?
    | if cost ≥ budget || (← ranOut.get) then post (.attempt node move entry [offer] (retries + 1))
  unless ← node.isNeeded do return
  let change := entry.promise + factors.weight * offer.weight.log
    + factors.goals * (max 1 goals.length).toFloat.log + factors.growth * leaving.growth
    + if leaving.unknowns then factors.unknowns else 0
  let taken := { step, before := node.place, after := ← Term.saveState, cost, attempt? := number }
  let level := node.level + min change (maxGain node.frames.length)
  let frame := { owner := node.toGoal, taken, move := move.name, level, spent, waiting := goals }
  advance frame node.frames

private def perform : Job → SearchM Unit
  | .consider node ((move, entry) :: rest) => do
    unless ← node.isNeeded do return
    post (.consider node rest)
    let offers := (← node.place.run fun _ => within 5000 (move.offers node.site)).getD #[]
    let sorted := (offers.insertionSort (·.weight > ·.weight)).toList
    post (.attempt node move entry sorted)
  | .attempt node move entry (offer :: rest) retries => do
    unless ← node.isNeeded do return
    post (.attempt node move entry rest)
    attempt node move entry offer retries
  | _ => return

/-- Starts a search with the moves that the file has the tactics for. -/
def Search.new (goal : MVarId) (moves : Array Move) (schedule : Schedule) (facts : Array Fact)
    (select : MVarId → Array Fact → TermElabM (Array Fact)) (shunned : NameSet)
    (memo? : Option Memo) : TermElabM Search := do
  let usable ← moves.filterM fun move =>
    move.needs?.elim (pure true) (Option.isSome <$> parseTactics ·)
  let entries := usable.toList.map fun move => (move, schedule.entry move.name)
  let search : Search := {
    factors := schedule.factors, select, shunned, memo?, agenda := ← Std.Mutex.new {}
    firstMoves := entries.mergeSort (·.2.first ≥ ·.2.first)
    laterMoves := entries.mergeSort (·.2.later ≥ ·.2.later) }
  let fingerprint? ← fingerprintOf? goal search
  withoutModifyingState (openGoal goal [] 0 0 fingerprint? (fun _ => pure facts) search)
  return search

/-- Whether there is a proof of the first goal that nobody has taken yet. -/
def Search.hasProof (search : Search) : BaseIO Bool :=
  search.agenda.atomically (return !(← get).proofs.isEmpty)

/-- Takes those proofs, so that the search can go on. It also gives all attempts so far. -/
def Search.harvest (search : Search) : BaseIO (List Proof × Array Attempt) :=
  search.agenda.atomically <| modifyGet fun agenda =>
    ((agenda.proofs.reverse, agenda.log), { agenda with proofs := [] })

/-- Does jobs until there is a proof or nothing is left. Each thread runs this. -/
partial def Search.work (search : Search) : TermElabM Unit := do
  Core.checkInterrupted
  let (job?, isOver) ← search.agenda.atomically <| modifyGet fun agenda =>
    match agenda.proofs, agenda.jobs.minEntry? with
    | [], some (key, job) =>
      let jobs := agenda.jobs.erase key
      ((some job, false), { agenda with jobs, running := agenda.running + 1 })
    | proofs, _ => ((none, !proofs.isEmpty || agenda.running == 0), agenda)
  if isOver then return
  match job? with
  | none => IO.sleep 1
  | some (job, posted) =>
    try
      -- Its branch may have spent much since.
      if (← job.priority? search.factors).any (· < posted - 0.3) then post job search
      else discard <| within 0 (perform job search)
    finally search.agenda.atomically <| modify fun agenda =>
      { agenda with running := agenda.running - 1 }
  search.work

end Daps.Hammer
