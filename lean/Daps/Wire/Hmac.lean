module

import Daps.Wire.Msgpack

/-! HMAC-SHA256 (RFC 2104, FIPS 180-4), since core has no cryptographic hash. -/

namespace Daps.Wire

def roundConstants : Array UInt32 := #[
  0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
  0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
  0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
  0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
  0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
  0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
  0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
  0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2]

def initialState : Array UInt32 := #[
  0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19]

@[inline] def rotate (x bits : UInt32) : UInt32 := x >>> bits ||| x <<< (32 - bits)

def compress (state : Array UInt32) (bytes : ByteArray) (start : Nat) : Array UInt32 := Id.run do
  let mut w := Array.ofFn (n := 16) fun i => (readBigEndian bytes (start + 4 * i) 4).toUInt32
  for i in [16:64] do
    let x := w[i - 15]!
    let y := w[i - 2]!
    w := w.push <| w[i - 16]! + (rotate x 7 ^^^ rotate x 18 ^^^ x >>> 3) + w[i - 7]!
      + (rotate y 17 ^^^ rotate y 19 ^^^ y >>> 10)
  let mut s := state
  for i in [:64] do
    let a := s[0]!
    let e := s[4]!
    let t₁ := s[7]! + (rotate e 6 ^^^ rotate e 11 ^^^ rotate e 25)
      + (e &&& s[5]! ^^^ ~~~e &&& s[6]!) + roundConstants[i]! + w[i]!
    let t₂ := (rotate a 2 ^^^ rotate a 13 ^^^ rotate a 22)
      + (a &&& s[1]! ^^^ a &&& s[2]! ^^^ s[1]! &&& s[2]!)
    s := #[t₁ + t₂, a, s[1]!, s[2]!, s[3]! + t₁, e, s[5]!, s[6]!]
  return state.zipWith (· + ·) s

def zeros (count : Nat) : ByteArray := ⟨.replicate count 0⟩

def sha256 (message : ByteArray) : ByteArray :=
  let padded := message.push 0x80 ++ zeros ((119 - message.size % 64) % 64)
  let padded := pushUInt64 padded (8 * message.size).toUInt64
  let state :=
    (padded.size / 64).fold (fun block _ s => compress s padded (64 * block)) initialState
  state.foldl pushUInt32 .empty

/-- The HMAC-SHA256 of `message` under `key`. -/
public def hmac (key message : ByteArray) : ByteArray :=
  let key := if key.size > 64 then sha256 key else key
  let block (pad : UInt8) : ByteArray := ⟨(key ++ zeros (64 - key.size)).data.map (· ^^^ pad)⟩
  sha256 (block 0x5c ++ sha256 (block 0x36 ++ message))

end Daps.Wire
