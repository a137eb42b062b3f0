module

public import Lean.Elab.Tactic.Basic
import Lean.Elab.SyntheticMVars
import Lean.Elab.Tactic.BuiltinTactic
import Lean.Parser.Term

/-! Runs tactics that are given as text, so that what is shown is exactly what has run. -/

public section

namespace Daps.Hammer
open Lean Meta Elab

private def runParser (parser : Parser.ParserFn) (text : String) (start : String.Pos.Raw) :
    CoreM (Except (String.Pos.Raw × Thunk String) Syntax) := do
  let env ← getEnv
  let input := Parser.mkInputContext text "input"
  let context : Parser.ParserModuleContext := {
    env, options := ← getOptions, currNamespace := ← getCurrNamespace, openDecls := ← getOpenDecls }
  let state := (Parser.andthenFn Parser.whitespace parser).run input context
    (Parser.getTokenTable env) ((Parser.mkParserState text).setPos start)
  if !state.allErrors.isEmpty then return .error (state.pos, ⟨fun _ => state.toErrorMsg input⟩)
  if input.atEnd state.pos then return .ok state.stxStack.back
  return .error (state.pos, ⟨fun _ => (state.mkError "end of input").toErrorMsg input⟩)

/-- Stands for a position, as the place of an error. -/
def refAt (position : String.Pos.Raw) : Syntax := .ofRange ⟨position, position⟩

/-- Parses `text` from `start` to its end, with the notation that is in force here. -/
def parseWith (parser : Parser.ParserFn) (text : String) (start : String.Pos.Raw := 0) :
    CoreM (Option Syntax) :=
  return (← runParser parser text start).toOption

/-- Like `parseWith`, but it fails with the parser's message. -/
def parseOrFail (parser : Parser.ParserFn) (text : String) (start : String.Pos.Raw := 0) :
    CoreM Syntax := do
  match ← runParser parser text start with
  | .ok stx => return stx
  | .error (position, message) => throw (.error (refAt position) m!"{message.get.trimAscii}")

/-- Parses what could follow `by`. A tactic that the file does not import does not parse. -/
def parseTactics (text : String) (start : String.Pos.Raw := 0) : CoreM (Option Syntax) :=
  parseWith Parser.Tactic.tacticSeq.fn text start

/-- A term as text, however long. -/
def oneLine (term : Expr) : MetaM String := return (← ppExpr term).pretty 100000

/-- The tactics of a sequence. -/
def itemsOf (sequence : Syntax) : Array Syntax :=
  (if sequence[0].isOfKind ``Parser.Tactic.tacticSeqBracketed then sequence[0][1]
    else sequence[0][0]).getSepArgs

/-- Whether no proof could keep this word: it is a gap, searches, or needs DAPS or native code. -/
def isUnkeepable : Syntax → Bool
  | .atom _ word => word.endsWith "?" && word.length > 2 || word.startsWith "daps_"
    || ["sorry", "admit", "stop", "native_decide", "hint", "hammer"].contains word
  | .ident _ _ name _ => name == `suggestions || name == `native
  | _ => false

private def failIfLogged : CoreM Unit := do
  if let some error := (← Core.getMessageLog).toList.find? (·.severity == .error) then
    throw (.error (refAt ((← getFileMap).ofPosition error.pos)) error.data)

/-- The goals that remain. It fails where a pasted tactic would, even if Lean only logs that. -/
def runTactics (tactics : Syntax) (goals : List MVarId) : TermElabM (List MVarId) := do
  let messages ← Core.getMessageLog
  Core.resetMessageLog
  try
    let action : Tactic.TacticM (List MVarId) := do
      Tactic.evalTactic tactics
      Tactic.getUnsolvedGoals
    let remaining ← Term.withoutErrToSorry <| Term.withSynthesize <|
      action { elaborator := .anonymous, recover := false } |>.run' { goals }
    failIfLogged
    return remaining
  catch exception =>
    -- A tactic that has logged its error aborts with an exception that says nothing.
    failIfLogged
    throw exception
  finally
    Core.setMessageLog messages

/-- Parses and runs `text` on one goal. -/
def runText (text : String) (goal : MVarId) : TermElabM (List MVarId) := do
  runTactics (← parseOrFail Parser.Tactic.tacticSeq.fn text) [goal]

/--
Runs `action` for `budget` thousand heartbeats at most. Any failure but cancellation, a recursion
limit included, gives `none`. The caller restores the state.
-/
def within {α} (budget : Nat) (action : TermElabM α) : TermElabM (Option α) :=
  withTheReader Core.Context ({ · with maxHeartbeats := 1000 * budget }) <| withCurrHeartbeats <|
    tryCatchRuntimeEx (some <$> action) fun exception =>
      if exception.isInterrupt then throw exception else pure none

/-- Makes an action that runs `action` once, whichever thread asks first. -/
def once {α} (fallback : α) (action : TermElabM α) : BaseIO (TermElabM α) := do
  let result : IO.Ref (Option (Task (Option α))) ← IO.mkRef none
  return do
    have : Nonempty α := ⟨fallback⟩
    let promise ← IO.Promise.new (α := α)
    if let some task ← result.modifyGet fun known => (known, known.or promise.result?) then
      return (← IO.wait task).getD fallback
    try
      let value := (← within 0 action).getD fallback
      promise.resolve value
      return value
    finally
      -- After a cancellation, the next search asks again.
      unless ← promise.isResolved do result.set none

/-- Starts `action` on a thread of its own, from the current state, which it leaves alone. -/
def spawn {α} (token : IO.CancelToken) (action : TermElabM α) :
    TermElabM (Task (Except Exception α)) := do
  -- Without the snapshot, a tactic cannot report its progress as the user's own.
  let context := { ← read with tacSnap? := none }
  let run := action.run' context (← get) |>.run' (← readThe Meta.Context) (← getThe Meta.State)
  EIO.asTask (prio := .dedicated) ((← Core.wrapAsync (fun () => run) token) ())

/-- Waits until `isDone`, for `milliseconds` at most, and returns whether it came to that. -/
def waitUntil (isDone : BaseIO Bool) (milliseconds : Nat) : CoreM Bool := do
  let deadline := (← IO.monoMsNow) + milliseconds
  while !(← isDone) do
    if (← IO.monoMsNow) ≥ deadline then return false
    Core.checkInterrupted
    IO.sleep 2
  return true

/-- Waits for the file's earlier proofs. The kernel would too, but could not be cancelled. -/
def awaitEarlierProofs : CoreM Unit := do
  while !(← waitUntil (IO.hasFinished (← getEnv).checked) 1000) do pure ()

/-- Runs `actions` on threads of their own until `isDone`, their end, or the deadline. -/
def runUntil (deadline : Nat) (actions : List (TermElabM Unit))
    (isDone : BaseIO Bool := pure false) : TermElabM Bool := do
  let token ← IO.CancelToken.new
  try
    let tasks ← actions.mapM (spawn token)
    waitUntil (isDone <||> tasks.allM (IO.hasFinished ·)) (deadline - (← IO.monoMsNow))
  finally token.set

end Daps.Hammer
