module

public import Lean.Elab.Command
public import Std.Sync.Channel
import Lean.Meta.Tactic.Intro

/-! How `daps.tool` hands tasks to a generated Lean file, and takes the results back. -/

public section

namespace Daps
open Lean

/-- Answers each line of standard input with `{"result": …}` or `{"error": …}`, until it closes. -/
def withTask (α : Type) [FromJson α] (action : α → Elab.Command.CommandElabM Json) :
    Elab.Command.CommandElabM Unit := do
  -- A command's own streams are captured for its messages. Another thread has the real ones.
  let (input, output) ← IO.wait <| ← BaseIO.asTask (prio := .dedicated) do
    return (← IO.getStdin, ← IO.getStdout)
  let lines ← Std.Channel.Sync.new (α := String)
  discard <| IO.asTask (prio := .dedicated) do
    repeat
      let line ← input.getLine
      -- Whoever asked is gone, even if that was in the middle of a task.
      if line.isEmpty then IO.Process.forceExit 0
      lines.send line
  repeat
    let line ← lines.recv
    let reply ← try
        let task ← ofExcept (Json.parse line >>= fromJson?)
        pure (json% { result: $(← action task) })
      catch error => pure (json% { error: $(← error.toMessageData.toString) })
    -- On a line of its own, whatever the project's code has printed.
    output.putStr s!"\ndaps {reply.compress}\n"
    output.flush

/-- A character for each byte, since JSON has no bytes. -/
def bytesAsText (bytes : ByteArray) : String := bytes.foldl (·.push <| .ofUInt8 ·) ""

/-- A goal for this statement, with its binders introduced. -/
def introduced (statement : Expr) : MetaM MVarId :=
  return (← (← Meta.mkFreshExprSyntheticOpaqueMVar statement).mvarId!.introNP
    (Meta.getIntrosSize statement)).2

end Daps
