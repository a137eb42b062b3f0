module

public meta import DapsTools.Task
public meta import DapsTools.Frontend
public meta import Daps.Extract.Steps
public meta import Daps.Extract.Live
meta import Lean.Meta.PPGoal

/-! Records the goals in the middle of a file's proofs, and what the next tactic names. -/

meta section

namespace Daps
open Lean Meta Elab

structure RecordTask where
  source : String
  names : Array String
  /-- Whether to give every step, with its text and printed goals. -/
  printed : Bool
  deriving FromJson

def printGoals (step : WrittenStep) (mctx : MetavarContext) (goals : List MVarId) : IO String := do
  if goals.isEmpty then return "no goals"
  { step.context with mctx }.runMetaM {} do
    return "\n\n".intercalate (← goals.mapM fun goal => return (← ppGoal goal).pretty)

def recordStep (printed : Bool) (reached : Reached) (step : WrittenStep) : IO Json := do
  let { mctxBefore, goalsBefore, mctxAfter, goalsAfter, .. } := step.info
  let goal ← reached.run <| withMCtx mctxBefore <| Extract.describeGoal goalsBefore.head!
  let start := step.range.start
  let record := json% {
    position: $(start.byteIdx), named: $(step.named.map (·.1.toString)),
    goal: $(bytesAsText goal) }
  unless printed do return record
  let spans := step.named.map fun (_, range) =>
    (range.start.byteIdx - start.byteIdx, range.stop.byteIdx - start.byteIdx)
  return record.mergeObj <| json% {
    tactic: $(String.Pos.Raw.extract reached.input.fileMap.source start step.range.stop),
    spans: $spans, before: $(← printGoals step mctxBefore goalsBefore),
    after: $(← printGoals step mctxAfter goalsAfter) }

/-- Answers a `RecordTask`. -/
elab "#daps_record_task" : command => withTask RecordTask fun task => do
  let theorems ← replayFile task.source (task.names.map (·.toName)) fun reached => do
    let steps := (stepsOf reached.command reached.trees).zipIdx.filter fun (step, _) =>
      task.printed || !step.named.isEmpty
    let records ← steps.mapM fun (step, index) =>
      return (← recordStep task.printed reached step).mergeObj (json% { index: $index })
    return json% { name: $(reached.name.toString), steps: $records }
  return .arr theorems

end Daps
