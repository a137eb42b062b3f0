module

public import Daps.Wire.Socket
import Daps.Version
import Daps.Wire.Connection
import Lean.Util.Path

/-! Starts the server. `daps serve --detach` locks, so racing launches give one server. -/

namespace Daps.Wire
open System (FilePath)

/-- The checkout that this library was built in. -/
def packageFolder? : IO (Option FilePath) := do
  let some olean ← (← Lean.searchPathRef.get).findModuleWithExt "olean" `Daps | return none
  let mut folder ← IO.FS.realPath olean
  while true do
    let some parent := folder.parent | break
    if ← (parent / "python" / "daps").isDir then return parent
    folder := parent
  return none

def versionOf? (program : String) : IO (Option String) := do
  let .ok output ← (IO.Process.output { cmd := program, args := #["--version"] }).toBaseIO
    | return none
  return if output.exitCode == 0 then some output.stdout.trimAscii.copy else none

/-- The command that runs this version of `daps`. -/
def findCommand : IO (String × Array String) := do
  let installed? ← versionOf? "daps"
  if installed? == some s!"daps {version}" then return ("daps", #[])
  let found := match installed? with
    | some other => s!"the `daps` on PATH is `{other}`, not {version}"
    | none => "no working `daps` is on PATH"
  let some folder ← packageFolder?
    | throw <| .userError s!"the Python server cannot start: {found}. Install DAPS {version} with \
        `uv tool install` or `pip install`, from a checkout"
  -- uv would take the newest Python, for which not every dependency is built.
  let python := (← IO.FS.readFile (folder / ".python-version")).trimAscii.copy
  if (← versionOf? "uv").isSome then
    let source := #["--python", python, "--from", folder.toString]
    return ("uv", #["tool", "run", "--quiet"] ++ source.push "daps")
  throw <| .userError s!"the Python server cannot start: {found}, and `uv` cannot stand in. \
    Install uv (https://docs.astral.sh/uv/), or Python {python} and `pip install \"{folder}\"`"

def runLauncher : IO Unit := do
  let (cmd, args) ← findCommand
  let output ← IO.Process.output {
    cmd, args := args ++ #["serve", "--detach"], setsid := true,
    env := #[("DAPS_HOME", (← home).toString)] }
  unless output.exitCode == 0 do
    -- Who starts it through uv has no `daps` to run.
    let words := (#[cmd] ++ args).map fun word => if word.contains ' ' then s!"\"{word}\"" else word
    throw <| .userError s!"`{cmd}` could not start the Python server:\n{output.stderr.trimAscii}\n\
      Run `{" ".intercalate words.toList} doctor` to check the installation"

/-- The launch under way, which all proofs of this process share. -/
initialize pendingLaunch : IO.Ref (Option (Task (Option (Except IO.Error Unit)))) ← IO.mkRef none

/-- Why the last launch failed. It may have outlasted every call that waited for it. -/
initialize lastFailure : IO.Ref (Option IO.Error) ← IO.mkRef none

def stillStarting : BaseIO String := do
  match ← lastFailure.get with
  | some error => return s!"{error}. Another start is under way"
  | none => return "the server is still starting (its first start installs Python packages). \
      Try again shortly"

/-- Starts the server. At the deadline the launch goes on, for a later call to find. -/
public def launch : WireM Unit := do
  let promise ← IO.Promise.new
  let (task, isOurs) ← pendingLaunch.modifyGet fun
    | some task => ((task, false), some task)
    | none => ((promise.result?, true), some promise.result?)
  if isOurs then
    discard <| BaseIO.asTask (prio := .dedicated) do
      let outcome ← runLauncher.toBaseIO
      lastFailure.set (if let .error error := outcome then error else none)
      pendingLaunch.set none
      promise.resolve outcome
  let outcome ←
    try await task
    catch
      | .timeout => throw (.unavailable (← stillStarting))
      | failure => throw failure
  if let some (.error error) := outcome then throw (.unavailable (toString error))

end Daps.Wire
