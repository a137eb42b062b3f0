module

public meta import DapsTools.Answers
public meta import DapsTools.Goals
public meta import DapsTools.Task
public import DapsTools.Graph
public meta import Lean.Elab.ParseImportsFast

/-! The Lean process that `daps.Client` keeps for a set of imports, and asks many things. -/

meta section

namespace Daps
open Lean Meta Elab Editor

/-- A theorem of a file. Goals are asked in the state before it; by default, its statement. -/
structure Before where
  source : String
  name : String
  deriving FromJson

structure AskTask where
  action : String
  /-- What that action takes. -/
  options : Json
  goals : Option (Array GoalText)
  position : Option FilePosition
  before : Option Before
  deriving FromJson

def spotsOf (task : AskTask) (progress : Progress) : Command.CommandElabM (Array Spot) := do
  if let some position := task.position then return ← position.spots progress
  let base ← match task.before with
    | none => Command.liftTermElabM currentSpot
    | some { source, name } =>
      let #[spot] ← replayFile source #[name.toName] fun reached =>
          return { ← reached.run currentSpot with
            goals := return [← introduced reached.type]
            position := reached.before.parserState.pos }
        | throwError "{source} does not declare {name}"
      pure spot
  return task.goals.elim #[base] (·.map base.withGoal)

/-- On several threads, so that Lean reads one goal while the server ranks for another. -/
def inParallel (jobs : Array (IO Json)) : IO (Array Json) := do
  let cores := (System.Platform.Internal.getHardwareConcurrency ()).toNat
  let (next, results) := (← IO.mkRef 0, ← IO.mkRef (Array.replicate jobs.size Json.null))
  let workers ← (List.range (min jobs.size (4 * cores))).mapM fun _ =>
    IO.asTask (prio := .dedicated) do
      repeat
        let index ← next.modifyGet fun index => (index, index + 1)
        let some job := jobs[index]? | break
        let result ← try job catch error =>
          next.set jobs.size
          throw (if jobs.size == 1 then error else .userError s!"goal {index + 1}: {error}")
        results.modify (·.set! index result)
  (← workers.mapM (IO.wait ·)).forM IO.ofExcept
  results.get

def describeDeclaration (text : String) (count : Nat) : MetaM Json := do
  let env ← getEnv
  let some info := env.find? text.toName | throwError "there is no declaration named `{text}`"
  let (module, line) ← placeOf info.name
  let stated := info.type.getUsedConstantsAsSet
  let used := ((edgesOf env info).map (·.target)).filter (!couldSkip env ·)
  let (inStatement, inProof) := (used.qsort Name.lt).partition stated.contains
  let (total, users) ← Lean.ofExcept <| (← (queryUsers info.name count).run).mapError (·.explain)
  return json% {
    name: $(info.name), kind: $(categoryOf env info), module: $module, line: $line,
    statement: $((← printStatement info.name).fmt.pretty 100000),
    docstring: $(← docstringOf info.name), axioms: $(← collectAxioms info.name),
    statement_uses: $(inStatement.map privateToUserName),
    proof_uses: $(inProof.map privateToUserName),
    users: $(users.map privateToUserName), user_count: $total }

def answer (progress : Progress) (printed : Printed) (task : AskTask) :
    Command.CommandElabM Json := do
  let option (α : Type) [FromJson α] (name : String) : Command.CommandElabM α :=
    ofExcept (task.options.getObjValAs? α name)
  let onGoals (action : List MVarId → TermElabM Json) : Command.CommandElabM Json := do
    Json.arr <$> inParallel ((← spotsOf task progress).map (·.run action))
  let name? := task.goals.bind (·[0]?) |>.bind (·.name)
  match task.action with
  | "modules" => return toJson (← getEnv).header.moduleNames
  | "header" => return toJson (← parseImports' (← option String "text") (← option String "source"))
  | "declaration" =>
    let (name, count) := (← option String "name", ← option Nat "count")
    Command.liftTermElabM (describeDeclaration name count)
  | "search" => Command.liftTermElabM (hitsOf (← ofExcept (fromJson? task.options)) printed)
  | "hammer" =>
    return .arr #[← hammerVerdict (← spotsOf task progress) name? (← option Nat "milliseconds")]
  | "gaps" => return toJson (← task.position.mapM (·.gaps progress))
  | "prove" => proverRecord (← spotsOf task progress) name? task.options
  | "check" => onGoals (checkVerdict (← option String "proof") name? (← option Nat "milliseconds"))
  | _ =>
    let options ← ofExcept (fromJson? task.options)
    let printed ← if task.position.isNone && task.before.isNone then pure printed else IO.mkRef {}
    onGoals fun goals => do
      let goal ← if task.goals.isSome then Prod.snd <$> goals.head!.intros else pure goals.head!
      premisesOf goal options printed

/-- Answers `AskTask`s. -/
elab "#daps_ask_task" : command => do
  withTask AskTask (answer (← IO.mkRef ("", #[])) (← IO.mkRef {}))

end Daps
