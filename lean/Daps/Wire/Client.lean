module

public import Daps.Wire.Msgpack
public import Daps.Wire.Socket
import Daps.Wire.Connection
import Daps.Wire.Launch

/-! Calls to the server over kept connections, starting it when there is none. -/

namespace Daps.Wire

/-- How long a call may take, in milliseconds. -/
public structure Timeouts where
  /-- For each reply. -/
  reply : Nat
  /-- For a new server to come up. -/
  start : Nat

/-- Idle connections. Proofs elaborate in parallel, and each takes one for itself. -/
initialize pool : IO.Ref (List Connection) ← IO.mkRef []

/-- A failure that calls repeat until the given time, so that each does not wait for it anew. -/
initialize outage : IO.Ref (Option (Nat × Failure)) ← IO.mkRef none

/-- Makes the next call try the server, whatever happened to the last. -/
public def forgetOutage : BaseIO Unit := outage.set none

def connectOrLaunch (timeouts : Timeouts) : WireM Connection := do
  try withTimeout (min timeouts.reply 2000) Connection.connect
  catch
    -- Whoever took a dead server's port may stay silent. Launching leaves a live server alone.
    | .broken _ | .timeout =>
      withTimeout timeouts.start launch
      withTimeout timeouts.reply Connection.connect
    | failure => throw failure

/-- Calls `method`. A connection goes back to the pool only after a reply, so none is read late. -/
public def call (timeouts : Timeouts) (method : String) (params : Array (String × Value)) :
    WireM Value := do
  if let some (ends, failure) ← outage.get then
    if (← IO.monoMsNow) < ends then throw failure
  let callOn (connection : Connection) : WireM Value := do
    try
      let result ← withTimeout timeouts.reply (connection.request method params)
      pool.modify (connection :: ·)
      return result
    catch failure =>
      if failure matches .refused .. then pool.modify (connection :: ·)
      throw failure
  try
    if let some kept ← pool.modifyGet fun idle => (idle.head?, idle.tail) then
      try return ← callOn kept
      catch
        -- The server has exited since this connection was last used.
        | .broken _ => pool.set []
        | failure => throw failure
    callOn (← connectOrLaunch timeouts)
  catch failure =>
    if failure matches .timeout | .unavailable _ then
      let longest := if failure matches .timeout then 20000 else 5000
      outage.set (some ((← IO.monoMsNow) + min timeouts.reply longest, failure))
    throw failure

end Daps.Wire
