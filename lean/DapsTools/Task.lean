module

public import Lean.Elab.Command
import Lean.Meta.Tactic.Intro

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

/-- The imports of the file that the task is about. The tool's own import is none of them. -/
def importsWithoutTools : CoreM (Array Import) :=
  return (← getEnv).header.imports.filter (·.module.getRoot != `DapsTools)

/-- A goal for this statement, with its binders introduced. -/
def introduced (statement : Expr) : MetaM MVarId :=
  return (← (← Meta.mkFreshExprMVar statement).mvarId!.intros).2

end Daps
