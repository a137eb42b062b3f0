module

public import Lean.Data.Lsp.Basic
public import Lean.Elab.Frontend
import Lean.Meta.TryThis
import Lean.Server.InfoUtils

/-! Replays a source file, to see each command in the state before it. -/

public section

namespace Daps
open Lean Elab

/-- A theorem that a replay has come to. -/
structure Reached where
  /-- Its name. -/
  name : Name
  /-- Its statement. -/
  type : Expr
  /-- The command that declared it. -/
  command : Syntax
  /-- That command's info trees. -/
  trees : PersistentArray InfoTree
  /-- The file. -/
  input : Parser.InputContext
  /-- The state before the command, into which nothing later can leak. -/
  before : Frontend.State

/-- Runs `action` in the state before the theorem's command. -/
def Reached.run {α} (reached : Reached) (action : MetaM α) : IO α := do
  Frontend.runCommandElabM (Command.liftTermElabM action) { inputCtx := reached.input }
    (← IO.mkRef reached.before)

/-- Whether the statement mentions no by-product of its own command. -/
def Reached.isStatable (reached : Reached) : Bool :=
  reached.type.getUsedConstants.all (reached.before.commandState.env.setExporting false).contains

/-- The state at the end of a file's header. The calling file must have its imports and options. -/
def startReplay (input : Parser.InputContext) : Command.CommandElabM Frontend.State := do
  let commandState := Command.mkState (← getEnv) {} (Elab.async.set (← getOptions) false)
  Command.lintersRef.set #[]
  let (_, parserState, _) ← Parser.parseHeader input
  return { commandState, parserState, cmdPos := parserState.pos }

/-- One command of a replay. -/
structure Replayed where
  /-- Its syntax. -/
  command : Syntax
  /-- Its info trees. -/
  trees : PersistentArray InfoTree
  /-- The state before it. -/
  before : Frontend.State
  /-- The state after it. -/
  after : Frontend.State
  /-- Whether the file ends with it. -/
  isLast : Bool

/-- Elaborates the next command. -/
def replayCommand (input : Parser.InputContext) (state : Frontend.State) : IO Replayed := do
  let before := { state with commandState.infoState := {}, commands := #[] }
  let current ← IO.mkRef before
  let isLast ← Frontend.processCommand { inputCtx := input } current
  let after ← current.get
  return {
    command := after.commands.back?.getD .missing, before, after, isLast
    trees := after.commandState.infoState.substituteLazy.get.trees }

/-- Elaborates `source` as far as the last of `theorems`, and visits each. -/
def replayFile {α} (source : System.FilePath) (theorems : Array Name) (visit : Reached → IO α) :
    Command.CommandElabM (Array α) := do
  if let some name := theorems.find? (← getEnv).contains then
    throwError "{source} cannot be replayed, since its imports or DAPS's own declare {name} already"
  let input := Parser.mkInputContext (← IO.FS.readFile source) source.toString
  let mut state ← startReplay input
  let mut waiting := theorems
  let mut results := #[]
  while !waiting.isEmpty do
    let { command, trees, before, after, isLast } ← replayCommand input state
    state := after
    let env := after.commandState.env.setExporting false
    let (declared, rest) := waiting.partition env.contains
    waiting := rest
    for name in declared do
      let some { type, .. } := env.findConstVal? name | continue
      results := results.push (← visit { name, type, command, trees, input, before })
    if isLast then break
  return results

/-- What "Try this" offers in these trees. -/
def suggestedEdits (trees : Array InfoTree) : Array Lsp.TextEdit :=
  trees.foldl (init := #[]) fun edits tree => tree.foldInfoTree (init := edits)
    fun _ tree edits => match tree with
      | .node (.ofCustomInfo { value, .. }) _ =>
        (value.get? Meta.Tactic.TryThis.TryThisInfo).elim edits (edits.push ·.edit)
      | _ => edits

end Daps
