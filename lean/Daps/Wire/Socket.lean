module

public import Std.Internal.UV.TCP
import Std.Internal.UV.Timer

/-! Loopback TCP with deadlines and cancellation. All use of `Std.Internal.UV` is here. -/

public section

namespace Daps.Wire
open Std.Internal.UV

/-- Why a call to the server gave no answer. -/
inductive Failure where
  /-- The deadline passed. -/
  | timeout
  /-- The caller's cancellation token was set. -/
  | cancelled
  /-- The connection broke, or the peer is not our server. A new server may do better. -/
  | broken (cause : String)
  /-- There is no server to talk to. The text gives the cause and the remedy. -/
  | unavailable (advice : String)
  /-- The server answered with an error. -/
  | refused (code message : String)
  deriving Inhabited

/-- When to give up waiting. -/
structure Limits where
  /-- A reading of `IO.monoMsNow`. -/
  deadline : Nat
  /-- Finishes when the caller is cancelled. -/
  cancelled? : Option (Task Unit) := none

/-- Calls that fail with a `Failure` and stop at their `Limits`. -/
abbrev WireM := ReaderT Limits (EIO Failure)

instance : MonadLift IO WireM where
  monadLift action _ := action.toEIO (.broken <| toString ·)

/-- Runs `action` with a deadline `milliseconds` from now. -/
def withTimeout {α} (milliseconds : Nat) (action : WireM α) : WireM α := do
  let deadline := (← IO.monoMsNow) + milliseconds
  withReader ({ · with deadline }) action

/-- Fails if the deadline has passed, or the caller is cancelled. -/
def checkLimits : WireM Unit := do
  let limits ← read
  if let some cancelled := limits.cancelled? then
    if ← IO.hasFinished cancelled then throw .cancelled
  if (← IO.monoMsNow) > limits.deadline then throw .timeout

/-- Waits for a task, until the deadline or cancellation. -/
def await {α} (task : Task α) : WireM α := do
  if ← IO.hasFinished task then return task.get
  let limits ← read
  let timer ← Timer.mk (max 1 (limits.deadline - (← IO.monoMsNow))).toUInt64 false
  let expired := (← timer.next).result?.map (sync := true) fun _ => Except.error Failure.timeout
  let cancelled := limits.cancelled?.map (·.map (sync := true) fun _ => .error .cancelled)
  let outcome ← IO.waitAny (task.map (sync := true) .ok :: expired :: cancelled.toList)
  timer.stop
  MonadExcept.ofExcept outcome

private def awaitPromise {α} (promise : IO.Promise (Except IO.Error α)) : WireM α := do
  match ← await promise.result? with
  | some (.ok value) => return value
  | some (.error error) => throw (.broken (toString error))
  | none => throw (.broken "the connection was closed")

/-- A connected socket. It closes when it is dropped; drop it after any failure. -/
structure Socket where
  private handle : TCP.Socket
  private unread : IO.Ref ByteArray

namespace Socket

/-- Connects to a port of this machine. -/
def connect (port : UInt16) : WireM Socket := do
  let handle ← TCP.Socket.new
  awaitPromise (← handle.connect (.v4 ⟨.ofParts 127 0 0 1, port⟩))
  handle.noDelay
  return { handle, unread := ← IO.mkRef .empty }

/-- Sends all of `chunks`. -/
def send (socket : Socket) (chunks : Array ByteArray) : WireM Unit := do
  awaitPromise (← socket.handle.send chunks)

/-- Receives exactly `size` bytes. -/
def receive (socket : Socket) (size : Nat) : WireM ByteArray := do
  let mut bytes ← socket.unread.swap .empty
  while bytes.size < size do
    let chunk? ←
      try awaitPromise (← socket.handle.recv? 65536)
      catch failure => socket.handle.cancelRecv; throw failure
    let some chunk := chunk? | throw (.broken "the server closed the connection")
    bytes := bytes ++ chunk
  socket.unread.set (bytes.extract size bytes.size)
  return bytes.extract 0 size

end Daps.Wire.Socket
