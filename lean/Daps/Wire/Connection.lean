module

public import Daps.Wire.Msgpack
public import Daps.Wire.Socket
import Daps.Version
import Daps.Wire.Hmac
import Daps.Wire.Zmtp
import Lean.Data.Json.Parser
import Lean.Data.Json.FromToJson.Basic

/-! One authenticated connection to the server, as `docs/protocol.md` describes it. -/

public section

namespace Daps.Wire
open System (FilePath)

/-- The folder for the index, connection files and logs. `daps.storage.home` finds the same. -/
def home : IO FilePath := do
  let folder? (name : String) : IO (Option FilePath) :=
    return (← IO.getEnv name).filter (!·.isEmpty) |>.map FilePath.mk
  if let some folder ← folder? "DAPS_HOME" then return (← IO.currentDir) / folder
  let caches := if System.Platform.isWindows then "LOCALAPPDATA" else "XDG_CACHE_HOME"
  if let some folder ← folder? caches then return folder / "daps"
  let some user ← folder? "HOME" | throw (.userError "neither DAPS_HOME nor HOME is set")
  return if System.Platform.isOSX then user / "Library" / "Caches" / "daps"
    else user / ".cache" / "daps"

/-- A connection on which both ends have proved that they know the secret. -/
structure Connection where
  private socket : Socket
  private token : Value

namespace Connection

/-- Makes one request, and returns its result. -/
def request (connection : Connection) (method : String) (params : Array (String × Value)) :
    WireM Value := do
  let message := Value.map #[("protocol", .nat protocolVersion), ("token", connection.token),
    ("method", .str method), ("params", .map params)]
  let limit := if connection.token matches .nil then Zmtp.maxStrangerSize else Zmtp.maxMessageSize
  match Value.decode (← Zmtp.exchange connection.socket message.encode limit) with
  | .error cause => throw (.broken s!"the reply cannot be read: {cause}")
  | .ok reply =>
    match reply.field "error", reply.field "result" with
    | .nil, result@(.map _) => return result
    | error@(.map _), _ =>
      throw (.refused (error.field "code").asString (error.field "message").asString)
    | _, _ => throw (.broken "the reply has no result")

private def readConnectionFile : IO (UInt16 × ByteArray) := do
  let text ← IO.FS.readFile ((← home) / "servers" / version / "connection.json")
  IO.ofExcept do
    let json ← Lean.Json.parse text
    return ((← json.getObjValAs? Nat "port").toUInt16, (← json.getObjValAs? String "secret").toUTF8)

/-- Connects to the running server. Only a nonce is sent before the server has proved itself. -/
def connect : WireM Connection := do
  let (port, secret) ← readConnectionFile
  let stranger : Connection := { socket := ← Zmtp.connect port, token := .nil }
  let ours ← IO.getRandomBytes 16
  try
    let hello ← stranger.request "hello" #[("nonce", .bin ours)]
    let theirs := (hello.field "nonce").asBytes
    let proof (role : String) := hmac secret (role.toUTF8 ++ ours ++ theirs)
    unless (hello.field "proof").asBytes == proof "server" do
      throw (.broken s!"the process on port {port} does not know the server's secret")
    let login ← stranger.request "login" #[("nonce", .bin theirs), ("proof", .bin (proof "client"))]
    return { stranger with token := login.field "token" }
  catch
    | .refused .. => throw (.broken s!"the process on port {port} refused the login")
    | failure => throw failure

end Daps.Wire.Connection
