module

public import Daps.Hammer.Main
import Daps.Hammer.Run
import Daps.Prove.Bench
import Daps.Prove.Trial

/-!
One attempt of `daps_prove`. The strategies run in the server, beside the model. Lean asks for their
next order, carries it out, and sends the answer with the next request.
-/

public section

/-- The default time limit of `daps_prove`. -/
register_option daps.prove.seconds : Nat := {
  defValue := 60
  descr := "the time limit of `daps_prove`, in seconds"
}

namespace Daps.Prove
open Lean Meta Elab Hammer Wire

/-- What came of an attempt. -/
structure Outcome where
  /-- The fields of `daps.Attempt`. -/
  record : Json
  /-- Its proof, checked once more in the caller's own state. -/
  checked? : Option Checked

/-- A text of the record. -/
def Outcome.text? (outcome : Outcome) (field : String) : Option String :=
  (outcome.record.getObjValAs? String field).toOption

/-- The server outlives the process that started it, so each caller sends its own variables. -/
def userVariables : IO Json :=
  .mkObj <$> ["DAPS_LLM_URL", "DAPS_LLM_MODEL", "DAPS_LLM_KEY", "DAPS_CONFIG"].mapM fun name =>
    return (name, toJson (← IO.getEnv name))

/-- Whether Lean has put a `sorry` for something in the goal that it could not elaborate. -/
def hasError (goal : MVarId) : MetaM Bool := goal.withContext do
  let types := (← getLCtx).foldl (·.push ·.type) #[← goal.getType]
  types.anyM fun type => return (← instantiateMVars type).hasSyntheticSorry

/-- The file up to the goal. What follows may be the very proof that is sought. -/
private def textAbove : CoreM String :=
  return String.Pos.Raw.extract (← getFileMap).source 0 ((← getRef).getPos?.getD 0)

private def request (params : Array (String × Value)) : CoreM Value := do
  ofExcept ((← (call "prove" params).run).mapError (s!"daps: {·.explain}."))

/-- Follows orders until the attempt ends. If Lean is cancelled, so is a call to the model. -/
private def follow (bench : Bench) (job : Value) (onProgress : String → BaseIO Unit) :
    CoreM Json := do
  let mut answer := Value.nil
  try
    repeat
      let reply ← request #[("job", job), ("answer", answer), ("patience", .nat (← patience))]
      answer := .nil
      let parsed (text : String) : CoreM Json := ofExcept (Json.parse text)
      for line in (reply.field "progress").asArray do onProgress line.asString
      if let .str record := reply.field "record" then return ← parsed record
      if let .str order := reply.field "order" then
        answer := .str (← bench.obey (← parsed order)).compress
      Core.checkInterrupted
    unreachable!
  finally
    withTheReader Core.Context ({ · with cancelTk? := none }) do
      discard (call "prove" #[("job", job), ("end", .bool true)]).run

/--
Looks for a proof of the first of `goals`, and leaves the state as it is. `wishes` has what
`docs/protocol.md` lists for a start. It is an error only if the server cannot be reached.
-/
def prove (wishes : Json) (settings : Settings) (goals : List MVarId)
    (onProgress : String → BaseIO Unit := fun _ => pure ()) : ExceptT Failure TermElabM Outcome :=
  ExceptT.mk <| goals.head!.withContext do
    if ← hasError goals.head! then throwError "the goal has an error in it"
    -- Neither the index nor the file's earlier proofs are waited for on the clock.
    if let .error failure ← query goals.head! { maxSuggestions := 1 } then return .error failure
    awaitEarlierProofs
    let start := (Json.mergeObj · wishes) <| json% {
      "theorem": $((← Term.getDeclName?).elim "" (privateToUserName · |>.toString)),
      above: $(← textAbove), toolchain: $(s!"Lean {versionString}"),
      variables: $(← userVariables) }
    let .ok imports ← openImports.run | throwError "daps: the server is gone"
    let job := (← request #[("context", imports), ("start", .str start.compress)]).field "job"
    let record ← follow (← Bench.new settings goals) job onProgress
    let outcome : Outcome := { record, checked? := none }
    let checked? ← (outcome.text? "proof").mapM fun text =>
      withEnableInfoTree false <| withoutModifyingState <| withCurrHeartbeats <|
        check text goals (barred := settings.barred)
    return .ok { outcome with checked? }

/-- One record for the goals that a `sorry` has after `<;>`. The later one has the verdict. -/
private def joined (earlier later : Json) : Json := Id.run do
  let mut record := later
  for name in ["goal", "seconds", "calls", "checks", "notes", "steps", "rests_on_sorry"] do
    record := record.setObjVal! name <| match earlier.getObjValD name, later.getObjValD name with
      | .str one, .str other => s!"{one}\n\n{other}"
      | .num one, .num other => toJson (one.toFloat + other.toFloat)
      | .arr one, .arr other => .arr (one ++ other)
      | .bool one, .bool other => one || other
      | _, other => other
  return record

/-- For callers that cannot go on without the server. The attempt is added to `record`. -/
def proveOnRecord (record : IO.Ref Json) (wishes : Json) (settings : Settings)
    (goals : List MVarId) : TermElabM (Option Checked) := do
  let outcome ← Lean.ofExcept ((← (prove wishes settings goals).run).mapError (·.explain))
  record.modify (joined · outcome.record)
  return outcome.checked?

end Daps.Prove
