module

public import Daps.Wire.Socket
import Daps.Wire.Msgpack

/-! A ZeroMQ DEALER: ZMTP 3.0 (ZeroMQ RFC 23) with the NULL mechanism and one frame a message. -/

namespace Daps.Wire.Zmtp

def longFlag : UInt8 := 2
def commandFlag : UInt8 := 4

/-- The most bytes in a message, either way. -/
public def maxMessageSize : Nat := 64 * 1024 * 1024

/-- The most bytes in a frame from a peer that has not proved itself. -/
public def maxStrangerSize : Nat := 4096

def greeting : ByteArray :=
  ⟨#[0xff] ++ .replicate 8 0 ++ #[0x7f, 3, 0] ++ "NULL".toUTF8.data ++ .replicate 48 0⟩

def shortString (text : String) : ByteArray := .mk #[text.utf8ByteSize.toUInt8] ++ text.toUTF8

/-- Splits off a string whose length stands before it in `width` bytes. -/
def splitString (width : Nat) (bytes : ByteArray) : WireM (ByteArray × ByteArray) := do
  let stop := width + (readBigEndian bytes 0 width).toNat
  if stop > bytes.size then throw (.broken "a ZMTP command is cut short")
  return (bytes.extract width stop, bytes.extract stop bytes.size)

def sendFrame (socket : Socket) (flags : UInt8) (body : ByteArray) : WireM Unit :=
  let header :=
    if body.size < 256 then .mk #[flags, body.size.toUInt8]
    else pushUInt64 (.mk #[flags ||| longFlag]) body.size.toUInt64
  socket.send #[header, body]

inductive Frame where
  | message (body : ByteArray)
  | command (name data : ByteArray)

def receiveFrame (socket : Socket) (limit : Nat) : WireM Frame := do
  let flags := (← socket.receive 1).get! 0
  -- The lowest bit announces more frames, and the five highest are reserved.
  if flags &&& ~~~(longFlag ||| commandFlag) != 0 then
    throw (.broken "the peer's message is not one plain frame")
  let width := if flags &&& longFlag == 0 then 1 else 8
  let size := (readBigEndian (← socket.receive width) 0 width).toNat
  if size > limit then
    throw (.broken s!"the peer announced a frame of {size} bytes, and the limit is {limit}")
  let body ← socket.receive size
  if flags &&& commandFlag == 0 then return .message body
  let (name, data) ← splitString 1 body
  if name == "ERROR".toUTF8 then
    let reason := (String.fromUTF8? (← splitString 1 data).1).getD ""
    throw (.broken s!"the peer ended the connection with the error {reason.quote}")
  return .command name data

/-- The property `Socket-Type` of a `READY`. Names may have either case. -/
partial def socketType? (properties : ByteArray) : WireM (Option String) := do
  if properties.isEmpty then return none
  let (name, rest) ← splitString 1 properties
  let (value, rest) ← splitString 4 rest
  if (String.fromUTF8? name).any (·.toLower == "socket-type") then return String.fromUTF8? value
  socketType? rest

/-- Connects to the ROUTER on a port of this machine. -/
public def connect (port : UInt16) : WireM Socket := do
  let socket ← Socket.connect port
  socket.send #[greeting]
  -- Older versions and other protocols may never send a whole greeting.
  let start ← socket.receive 11
  unless start.get! 0 == 0xff && start.get! 9 == 0x7f && start.get! 10 ≥ 3 do
    throw (.broken "the peer does not speak ZMTP 3")
  unless (start ++ (← socket.receive 53)).extract 12 32 == greeting.extract 12 32 do
    throw (.broken "the peer wants a security mechanism other than NULL")
  sendFrame socket commandFlag <|
    pushUInt32 (shortString "READY" ++ shortString "Socket-Type") 6 ++ "DEALER".toUTF8
  if let .command name properties ← receiveFrame socket maxStrangerSize then
    if name == "READY".toUTF8 then
      if (← socketType? properties) == some "ROUTER" then return socket
  throw (.broken "the peer is not a ZeroMQ ROUTER")

partial def receiveMessage (socket : Socket) (limit : Nat) : WireM ByteArray := do
  match ← receiveFrame socket limit with
  | .message body => return body
  | .command name data =>
    -- PING came with ZMTP 3.1, but libzmq sends it to older peers too.
    if name == "PING".toUTF8 then
      sendFrame socket commandFlag (shortString "PONG" ++ data.extract 2 18)
    -- While commands keep coming, nothing waits, and so nothing else looks at the clock.
    checkLimits
    receiveMessage socket limit

/-- Sends one message and returns the next that arrives, which may have `limit` bytes. -/
public def exchange (socket : Socket) (message : ByteArray) (limit : Nat) : WireM ByteArray := do
  -- libzmq would hang up without a word.
  if message.size > maxMessageSize then
    throw <| .refused "bad_request"
      s!"the request has {message.size} bytes, and the limit is {maxMessageSize}"
  sendFrame socket 0 message
  receiveMessage socket limit

end Daps.Wire.Zmtp
