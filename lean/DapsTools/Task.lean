module

public import Lean.Elab.Command

/-! How `daps.project` hands a task to a generated Lean file, and takes the results back. -/

public section

namespace Daps
open Lean

/-- Runs `action` on the task that `DAPS_TASK` names, and writes what it returns beside the task. -/
def withTask (α : Type) [FromJson α] (action : α → Elab.Command.CommandElabM Json) :
    Elab.Command.CommandElabM Unit := do
  let some path ← IO.getEnv "DAPS_TASK" | throwError "DAPS_TASK is not set"
  let task ← ofExcept (Json.parse (← IO.FS.readFile path) >>= fromJson?)
  IO.FS.writeFile (path ++ ".result") (← action task).compress

end Daps
