module

public import Daps.Wire.Socket
import Daps.Wire.Msgpack

/-! A ZeroMQ DEALER: ZMTP 3.0 (ZeroMQ RFC 23) with the NULL mechanism and one frame a message. -/

namespace Daps.Wire.Zmtp

def moreFlag : UInt8 := 1
def longFlag : UInt8 := 2
def commandFlag : UInt8 := 4

/-- A peer cannot make Lean buffer more than this. -/
def maxFrameSize : Nat := 64 * 1024 * 1024

def greeting : ByteArray :=
  ⟨#[0xff] ++ .replicate 8 0 ++ #[0x7f, 3, 0] ++ "NULL".toUTF8.data ++ .replicate 48 0⟩

def shortString (text : String) : ByteArray := .mk #[text.utf8ByteSize.toUInt8] ++ text.toUTF8

def sendFrame (socket : Socket) (flags : UInt8) (body : ByteArray) : WireM Unit :=
  let header :=
    if body.size < 256 then .mk #[flags, body.size.toUInt8]
    else pushUInt64 (.mk #[flags ||| longFlag]) body.size.toUInt64
  socket.send #[header, body]

def receiveFrame (socket : Socket) : WireM (UInt8 × ByteArray) := do
  let flags := (← socket.receive 1).get! 0
  let width := if flags &&& longFlag == 0 then 1 else 8
  let size := (readBigEndian (← socket.receive width) 0 width).toNat
  if size > maxFrameSize then throw (.broken s!"the peer announced a frame of {size} bytes")
  return (flags, ← socket.receive size)

/-- Connects to the ROUTER on a port of this machine. -/
public def connect (port : UInt16) : WireM Socket := do
  let socket ← Socket.connect port
  socket.send #[greeting]
  let theirs ← socket.receive 64
  unless theirs.get! 0 == 0xff && theirs.get! 10 ≥ 3
      && theirs.extract 12 32 == greeting.extract 12 32 do
    throw (.broken "the peer does not speak ZMTP 3")
  let ready := shortString "READY"
  sendFrame socket commandFlag <|
    pushUInt32 (ready ++ shortString "Socket-Type") 6 ++ "DEALER".toUTF8
  let (flags, body) ← receiveFrame socket
  unless flags &&& commandFlag != 0 && body.extract 0 ready.size == ready do
    throw (.broken "the peer refused the ZMTP handshake")
  return socket

/-- Sends one message and returns the next that arrives. -/
public def exchange (socket : Socket) (message : ByteArray) : WireM ByteArray := do
  sendFrame socket 0 message
  let (flags, body) ← receiveFrame socket
  if flags &&& (commandFlag ||| moreFlag) != 0 then
    throw (.broken "the peer's reply is not one message frame")
  return body

end Daps.Wire.Zmtp
