module

public import Lean.Elab.Frontend

/-! Replays a source file, to see each theorem in the state before its command. -/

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

/--
Elaborates `source` as far as the last of `theorems`, and visits each. The calling file must have
the imports, name and options of the source.
-/
def replayFile {α} (source : System.FilePath) (theorems : Array Name) (visit : Reached → IO α) :
    Command.CommandElabM (Array α) := do
  if let some name := theorems.find? (← getEnv).contains then
    throwError "{source} cannot be replayed, since its imports or DAPS's own declare {name} already"
  let commandState := Command.mkState (← getEnv) {} (Elab.async.set (← getOptions) false)
  Command.lintersRef.set #[]
  let input := Parser.mkInputContext (← IO.FS.readFile source) source.toString
  let (_, parserState, _) ← Parser.parseHeader input
  let state ← IO.mkRef { commandState, parserState, cmdPos := parserState.pos : Frontend.State }
  let mut waiting := theorems
  let mut results := #[]
  while !waiting.isEmpty do
    state.modify fun state => { state with commandState.infoState := {}, commands := #[] }
    let before ← state.get
    let atEnd ← Frontend.processCommand { inputCtx := input } state
    let after ← state.get
    let env := after.commandState.env.setExporting false
    let (declared, rest) := waiting.partition env.contains
    waiting := rest
    for name in declared do
      let some { type, .. } := env.findConstVal? name | continue
      let command := after.commands.back?.getD .missing
      let trees := after.commandState.infoState.substituteLazy.get.trees
      results := results.push (← visit { name, type, command, trees, input, before })
    if atEnd then break
  return results

end Daps
