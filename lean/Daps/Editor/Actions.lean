module

public import Daps.Editor.Request
public import Lean.Server.CodeActions.Basic
import Daps.Editor.Closing
import Daps.Editor.Fit
import Daps.Editor.Imports
import Daps.Select.Details

/-! The code actions on a `sorry`. -/

namespace Daps.Editor
open Lean Server Elab Hammer

/-- How many premises are tried, and how many of the tactics that work are offered. -/
def triedCount : Nat := 12
def offeredCount : Nat := 5

def action (title : String) (edit? : Option Lsp.WorkspaceEdit := none) : Lsp.CodeAction :=
  { title := s!"DAPS: {title}", kind? := "quickfix", edit? }

/-- What to do when the hammer has failed. A code action shows none of its warnings. -/
def adviceFor (goals : List MVarId) : TermElabM String := do
  match ← query goals.head! { maxSuggestions := 1 } with
  | .error cause => return s!"It had only Lean's own selector, since {cause.explain}."
  | .ok { progress? := some progress, .. } => return s!"Try again when it is ready ({progress})."
  | .ok _ => return "Take a step by hand, or raise the option `daps.hammer.seconds`."

/-- The search runs only once the action is chosen. -/
def hammerAction (hole : Hole) (request : RequestContext) (cancelTk : IO.CancelToken) :
    LazyCodeAction :=
  let eager := action "close this goal with the hammer"
  { eager, lazy? := some do
      let some { tactics, notes, .. } ← closeAll hole.spots byHammer cancelTk
        | throw <| .userError s!"DAPS found no proof in time. That does not mean that the goal is \
            false. {← hole.spot.run adviceFor cancelTk}"
      unless notes.isEmpty do
        let message := s!"DAPS: {" ".intercalate notes.toList}"
        discard <| request.serverRequestEmitter "window/showMessageRequest"
          (json% { type: 2, message: $message })
      let edit ← hole.spot.run fun _ => hole.fill tactics
      return { eager with edit? := edit.toWorkspaceEdit request.doc } }

def stepEdits (hole : Hole) (goals : List MVarId) : TermElabM (Array (String × Edit)) := do
  let .ok ranking ← query goals.head! { maxSuggestions := triedCount } | return #[]
  let fits ← ranking.premises.flatMapM (fitsOf ·.name goals)
  let (closing, others) := fits.partition (·.goals == 0)
  ((closing.take 2 ++ others).take offeredCount).mapM fun fit =>
    return (s!"{fit.tactic} ({fit.effect})", ← hole.fill fit.withSorries)

def importEdits (goal : MVarId) : TermElabM (Array (String × Edit)) := do
  let found := (← queryUnimported goal (waits := true)).toList.eraseDupsBy (·.module == ·.module)
  found.toArray.filterMapM fun { name, module, .. } => do
    -- Another file's header may be half written, which must not cost the other actions.
    let edit? ← try importEdit? module catch _ => pure none
    return edit?.map (s!"import {module}, for {name}", ·)

/-- The hammer, the tactics that work with the best premises, and imports that would help. -/
public def actionsFor (hole : Hole) : RequestM (Array LazyCodeAction) := do
  let (doc, cancelTk) := (← RequestM.readDoc, ← cancellation)
  let edits ← hole.spot.run (cancelTk? := cancelTk) fun goals => do
    -- One step cannot be meant for several goals.
    let steps ← if hole.others.isEmpty then stepEdits hole goals else pure #[]
    return steps ++ (← importEdits goals.head!)
  return #[hammerAction hole (← read) cancelTk] ++
    edits.map fun (title, edit) => { eager := action title (edit.toWorkspaceEdit doc) }

end Daps.Editor
