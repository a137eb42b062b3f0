module

public meta import Daps.Prove.Main
public meta import DapsTools.Goals
public meta import DapsTools.Replace
public meta import DapsTools.Task

/-! Replays a file for `daps check`: its `daps_*` calls, and proofs for its gaps. -/

meta section

namespace Daps
open Lean Meta Elab Editor Hammer

structure SurveyTask where
  source : String
  text : String
  /-- The first and last lines of the declarations whose `sorry`s are wanted. -/
  spans : Array (Nat × Nat)
  /-- Whether to go on to the end of the file, for its calls. -/
  whole : Bool
  /-- The hammer's limit, or 0 for no proofs. -/
  milliseconds : Nat
  /-- What to tell `daps_prove`, if that is to take the hammer's place. -/
  wishes : Option Json
  deriving FromJson

def spanOf (map : FileMap) (range : Syntax.Range) : Json :=
  toJson (#[range.start, range.stop].flatMap fun place =>
    #[(map.toPosition place).line, (map.toPosition place).column])

/-- Keywords only, so that comments, strings and names do not count. -/
partial def callsIn : Syntax → Array (String × Syntax.Range)
  | atom@(.atom _ word) =>
    let isOurs := word.startsWith "daps_" || word.startsWith "#daps_"
    if isOurs then atom.getRange?.toArray.map (word, ·) else #[]
  | .node _ kind parts => if kind == choiceKind then callsIn parts[0]! else parts.flatMap callsIn
  | _ => #[]

def declaredName (replayed : Replayed) : String :=
  let scope := replayed.before.commandState.scopes.head!.currNamespace
  (replayed.command.find? (·.isOfKind ``Parser.Command.declId)).elim "" fun id =>
    (scope ++ id[0].getId).toString

def describeHole (task : SurveyTask) (replayed : Replayed) (hole : Hole) : IO Json := do
  let map := hole.spot.context.fileMap
  let record ← IO.mkRef Json.null
  let prover : Prover := task.wishes.elim (byHammer task.milliseconds) fun wishes goals => do
    Prove.proveOnRecord record wishes (Settings.ofOptions (← getOptions)) goals
  let found? ← replacement? replayed.elaborated hole prover
  let filling := found?.map fun ({ tactics, notes, axioms }, edit) => json% {
    tactics: $tactics, span: $(spanOf map edit.range), text: $(edit.text), notes: $notes,
    axioms: $axioms }
  let kind := if isSorry hole.stx then "sorry"
    else if isHammer hole.stx then "hammer" else "suggestions"
  return json% {
    kind: $kind, span: $(spanOf map hole.range),
    declaration: $(hole.spot.context.parentDecl?.map privateToUserName),
    threads: $((Settings.ofOptions hole.spot.context.options).threads),
    filling: $filling, attempt: $(← record.get) }

/-- Answers a `SurveyTask`. -/
elab "#daps_survey_task" : command => withTask SurveyTask fun task => do
  let input := Parser.mkInputContext task.text task.source
  let map := input.fileMap
  let lastLine := task.spans.foldl (max · ·.2) 0
  let (hasCalls, hasPins) := (task.text.contains "daps_", task.whole && task.milliseconds > 0)
  let mut state : Frontend.State ← startReplay input
  let mut (holes, calls) : Array Json × Array Json := (#[], #[])
  let mut failures : Array (Nat × String) := #[]
  while task.whole || (map.toPosition state.parserState.pos).line ≤ lastLine do
    let replayed : Replayed ← replayCommand input state
    state := replayed.after
    if replayed.isLast then break
    if hasCalls then
      calls := calls ++ (callsIn replayed.command).map fun (word, range) =>
        json% { word: $word, span: $(spanOf map range), declaration: $(declaredName replayed) }
    let some { start, stop } := replayed.command.getRange? | continue
    let hasGaps := task.spans.any fun (first, last) =>
      first ≤ (map.toPosition stop).line && (map.toPosition start).line ≤ last
    unless hasGaps || hasPins do continue
    let wanted stx := hasGaps && isSorry stx || hasPins && (isHammer stx || usesSuggestions stx)
    for hole in replayed.elaborated.holes wanted do
      match ← (describeHole task replayed hole).toBaseIO with
      | .ok described => holes := holes.push described
      | .error error =>
        failures := failures.push ((map.toPosition hole.range.start).line, toString error)
  -- The file builds, so an error here comes from the replay.
  if let some error := state.commandState.messages.toList.find? (·.severity == .error) then
    failures := failures.push (error.pos.line, s!"the replay failed: {← error.data.toString}")
  return json% { holes: $holes, calls: $calls, failures: $failures }

end Daps
