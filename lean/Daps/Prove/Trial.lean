module

public import Lean.Elab.Term.TermElabM
import Daps.Hammer.Run
import Daps.Prove.Screen

/-! Runs a model's tactics, and says what is wrong with them and where. -/

public section

namespace Daps.Prove
open Lean Meta Elab Hammer

/-- Lean's first objection to a text. -/
structure Objection where
  /-- Lean's message. -/
  message : String
  /-- Where in the text. With none, it is about the whole. -/
  position? : Option String.Pos.Raw := none

private def maxMessageLength : Nat := 2000

/-- Runs `action` as if `text` were the file, so that an error's position is one in that text. -/
def objecting {α} (text : String) (action : TermElabM α) : TermElabM (Except Objection α) :=
  withTheReader Core.Context ({ · with fileMap := text.toFileMap, ref := .missing }) <|
    tryCatchRuntimeEx (Except.ok <$> withCurrHeartbeats action) fun error => do
      if error.isInterrupt then throw error
      let message := ((← error.toMessageData.toString).take maxMessageLength).copy
      return .error { message, position? := error.getRef.getPos? }

/-- Screens a model's tactics. It also fails on those that nobody could keep in a file. -/
def screenTactics (tactics : Syntax) (allowsGaps := false) : TermElabM Unit := do
  screen tactics
  let isGap (stx : Syntax) := ["sorry", "admit"].contains stx.getAtomVal
  if let some found := tactics.find? fun stx => isUnkeepable stx && !(allowsGaps && isGap stx) then
    throwErrorAt found "`{found.prettyPrint}` is refused: a proof must be written out in full"

/-- Parses and screens a model's tactics. -/
def readTactics (text : String) : TermElabM Syntax := do
  let tactics ← parseUntrusted Parser.Tactic.tacticSeq.fn text
  screenTactics tactics
  return tactics

/-- Runs a model's step, and returns the goals that remain. -/
def tryStep (text : String) (goals : List MVarId) : TermElabM (List MVarId) := do
  let remaining ← runTactics (← readTactics text) goals
  if ← goals.anyM fun goal => return (← instantiateMVars (.mvar goal)).hasSyntheticSorry then
    throwError "it has a `sorry`"
  return remaining

end Daps.Prove
