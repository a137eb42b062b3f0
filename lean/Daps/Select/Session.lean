module

public import Lean.CoreM
public import Daps.Wire.Msgpack
public import Daps.Wire.Socket
import Daps.Wire.Client
import Lean.Util.Path

/-! This Lean process's dealings with the server: its options, its limits and its imports. -/

public section

/-- How many milliseconds Lean waits for each reply of the DAPS server. -/
register_option daps.timeout : Nat := {
  defValue := 0
  descr := "milliseconds to wait for each reply of the DAPS server \
    (0: 5000 in the editor, 20000 in a batch build)"
}

/-- Whether the blueprint's node for the theorem being proved lifts premises. -/
register_option daps.blueprint : Bool := {
  defValue := true
  descr := "favour what the project's blueprint plans for the theorem being proved"
}

namespace Daps
open Lean Wire

/-- Whether this is the editor, which uses what is ready, or a batch build, which waits. -/
def inEditor : CoreM Bool := return Elab.inServer.get (← getOptions)

/-- A batch build is patient by default, so that a loaded machine does not change its result. -/
def replyTimeout : CoreM Nat := do
  match daps.timeout.get (← getOptions) with
  | 0 => return if ← inEditor then 5000 else 20000
  | milliseconds => return milliseconds

/-- How long the server may hold a request for an index to load. The editor grants that once. -/
def patience : CoreM Nat := return min 2500 ((← replyTimeout) / 2)

/-- Talks to the server, or fails with the reason. -/
abbrev ClientM := ExceptT Failure CoreM

/-- Calls the server, which is started if need be. Cancellation interrupts the caller as usual. -/
def call (method : String) (params : Array (String × Value)) : ClientM Value := do
  let reply ← replyTimeout
  -- A first start through `uv` installs packages, which a batch build has to sit out.
  let start := if ← inEditor then reply else max reply 600000
  let cancelled ← IO.Promise.new (α := Unit)
  if let some token := (← readThe Core.Context).cancelTk? then token.onSet (cancelled.resolve ())
  let limits := { deadline := 0, cancelled? := cancelled.result?.map (sync := true) fun _ => () }
  let outcome ← (Wire.call { reply, start } method params limits).toBaseIO
  cancelled.resolve ()
  if outcome matches .error .cancelled then Core.checkInterrupted
  ExceptT.mk (pure outcome)

/-- Says what went wrong and what to do about it. -/
def Wire.Failure.explain : Failure → String
  | .timeout => "the server did not answer in time. Run `daps stop` to have it restarted, or \
      raise `set_option daps.timeout`"
  | .cancelled => "the query was cancelled"
  | .broken cause => s!"the connection to the server broke ({cause}). The next query reconnects; \
      if this goes on, run `daps doctor`"
  | .unavailable advice => advice
  | .refused _ message => message

private initialize opened : IO.Ref (Option Value) ← IO.mkRef none

/-- The file's own imports. One of DAPS's tools, where that runs the file, is none of them. -/
def fileImports (env : Environment) : Array Import :=
  env.header.imports.filter (·.module.getRoot != `DapsTools)

/-- The server's handle for the file's imports. Opening makes it look for rebuilt modules. -/
def openImports : ClientM Value := do
  if let some handle ← opened.get then return handle
  let (header, imports) := ((← getEnv).header, fileImports (← getEnv))
  let folder ← IO.currentDir
  let reply ← call "open" #[
    ("search_path",
      .array <| (← searchPathRef.get).toArray.map fun p => .str (folder / p).toString),
    ("imports", .array <| imports.map fun i =>
      .array #[.str i.module.toString, .bool i.isExported, .bool i.importAll]),
    ("root", .str folder.toString), ("is_module", .bool header.isModule),
    ("module", .str header.mainModule.toString)]
  opened.set (reply.field "context")
  return reply.field "context"

/-- Makes the next query open the imports anew. -/
def forgetImports : BaseIO Unit := opened.set none

end Daps
