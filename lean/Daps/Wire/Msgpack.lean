module

/-! MessagePack, less its extension types and maps whose keys are not strings. -/

public section

namespace Daps.Wire

/-- A MessagePack value. -/
inductive Value where
  | nil
  | bool (value : Bool)
  | int (value : Int)
  | float (value : Float)
  | str (value : String)
  | bin (value : ByteArray)
  | array (items : Array Value)
  | map (fields : Array (String × Value))
  /-- Bytes that are MessagePack already, so that cached values are not encoded again. -/
  | encoded (bytes : ByteArray)
  deriving Inhabited

/-- Appends four bytes, most significant first. -/
def pushUInt32 (out : ByteArray) (value : UInt32) : ByteArray :=
  out.push (value >>> 24).toUInt8 |>.push (value >>> 16).toUInt8 |>.push (value >>> 8).toUInt8
    |>.push value.toUInt8

/-- Appends eight bytes, most significant first. -/
def pushUInt64 (out : ByteArray) (value : UInt64) : ByteArray :=
  pushUInt32 (pushUInt32 out (value >>> 32).toUInt32) value.toUInt32

/-- Reads `width` bytes at `start`, most significant first. -/
def readBigEndian (bytes : ByteArray) (start width : Nat) (acc : UInt64 := 0) : UInt64 :=
  match width with
  | 0 => acc
  | width + 1 => readBigEndian bytes (start + 1) width (acc <<< 8 ||| (bytes.get! start).toUInt64)

namespace Value

private def pushHeader (out : ByteArray) (tag : UInt8) (size : Nat) : ByteArray :=
  pushUInt32 (out.push tag) size.toUInt32

private def pushString (out : ByteArray) (text : String) : ByteArray :=
  let size := text.utf8ByteSize
  (if size < 32 then out.push (0xa0 + size.toUInt8) else pushHeader out 0xdb size) ++ text.toUTF8

/-- Appends the encoding of a value. Integers must fit in 64 bits. -/
partial def encode (value : Value) (out : ByteArray := .empty) : ByteArray :=
  match value with
  | .nil => out.push 0xc0
  | .bool b => out.push (if b then 0xc3 else 0xc2)
  | .int (.ofNat n) =>
    if n < 128 then out.push n.toUInt8
    else if n.log2 < 32 then pushHeader out 0xce n
    else pushUInt64 (out.push 0xcf) n.toUInt64
  | .int n => pushUInt64 (out.push 0xd3) n.toInt64.toUInt64
  | .float x => pushUInt64 (out.push 0xcb) x.toBits
  | .str text => pushString out text
  | .bin bytes => pushHeader out 0xc6 bytes.size ++ bytes
  | .array items => items.foldl (fun out item => item.encode out) (pushHeader out 0xdd items.size)
  | .map fields =>
    fields.foldl (fun out (key, item) => item.encode (pushString out key))
      (pushHeader out 0xdf fields.size)
  | .encoded bytes => out ++ bytes

private def maxDepth : Nat := 64

/-- Decoding is interpreted and cannot be cancelled, so the items of a message are limited too. -/
private def maxItems : Nat := 1048576

private structure Cursor where
  position : Nat := 0
  /-- How many items the arrays and maps so far have announced. -/
  items : Nat := 0

private abbrev Decoder := ReaderT ByteArray (EStateM String Cursor)

@[inline] private def advance (size : Nat) : Decoder Nat := do
  let start := (← get).position
  if start + size > (← read).size then throw "the message is cut short"
  modify ({ · with position := start + size })
  return start

private def announce (count : Nat) : Decoder Unit := do
  modify fun cursor => { cursor with items := cursor.items + count }
  if (← get).items > maxItems then throw s!"the message has more than {maxItems} items"

private def word (width : Nat) : Decoder UInt64 := do
  return readBigEndian (← read) (← advance width) width

@[inline] private def byte : Decoder UInt8 := return (← read).get! (← advance 1)

@[inline] private def slice (size : Nat) : Decoder ByteArray := do
  let start ← advance size
  return (← read).extract start (start + size)

private def text (size : Nat) : Decoder Value := do
  let some text := String.fromUTF8? (← slice size) | throw "a string is not UTF-8"
  return .str text

private partial def next (depth : Nat) : Decoder Value := do
  if depth > maxDepth then throw s!"the message is nested more than {maxDepth} deep"
  let tag := (← byte).toNat
  -- Scores are most of a reply, and this reads them natively.
  if tag == 0xcb then return .float (.ofBits (← slice 8).toUInt64BE!)
  if tag < 0x80 then return .int tag
  if tag < 0x90 then return ← fields (tag - 0x80)
  if tag < 0xa0 then return ← items (tag - 0x90)
  if tag < 0xc0 then return ← text (tag - 0xa0)
  if tag ≥ 0xe0 then return .int (tag - 256)
  match tag with
  | 0xc0 => return .nil
  | 0xc2 | 0xc3 => return .bool (tag == 0xc3)
  | 0xc4 | 0xc5 | 0xc6 => return .bin (← slice (← word (2 ^ (tag - 0xc4))).toNat)
  | 0xca => return .float (Float32.ofBits (← word 4).toUInt32).toFloat
  | 0xcc | 0xcd | 0xce | 0xcf => return .int (← word (2 ^ (tag - 0xcc))).toNat
  | 0xd0 | 0xd1 | 0xd2 | 0xd3 =>
    let width := 2 ^ (tag - 0xd0)
    return .int (Int.bmod (← word width).toNat (256 ^ width))
  | 0xd9 | 0xda | 0xdb => text (← word (2 ^ (tag - 0xd9))).toNat
  | 0xdc | 0xdd => items (← word (2 ^ (tag - 0xdb))).toNat
  | 0xde | 0xdf => fields (← word (2 ^ (tag - 0xdd))).toNat
  | _ => throw s!"the type {tag} is not supported"
where
  items (size : Nat) : Decoder Value := do
    announce size
    let mut out := #[]
    for _ in [:size] do out := out.push (← next (depth + 1))
    return .array out
  fields (size : Nat) : Decoder Value := do
    announce size
    let mut out := #[]
    for _ in [:size] do
      let .str key ← next (depth + 1) | throw "a map key is not a string"
      out := out.push (key, ← next (depth + 1))
    return .map out

/-- Decodes exactly one value. -/
def decode (bytes : ByteArray) : Except String Value :=
  match next 0 bytes {} with
  | .ok value cursor =>
    if cursor.position == bytes.size then .ok value else .error "bytes follow the message"
  | .error cause _ => .error cause

/-- A natural number. -/
def nat (n : Nat) : Value := .int n

/-- A field of a map, or `nil`. -/
def field (value : Value) (key : String) : Value :=
  match value with
  | .map fields => (fields.find? (·.1 == key)).elim .nil (·.2)
  | _ => .nil

/-- The string, or the empty one for a value of another type. -/
def asString : Value → String | .str text => text | _ => ""

/-- The bytes, or none for a value of another type. -/
def asBytes : Value → ByteArray | .bin bytes => bytes | _ => .empty

/-- The float, or zero for a value of another type. -/
def asFloat : Value → Float | .float x => x | _ => 0

/-- The items, or none for a value of another type. -/
def asArray : Value → Array Value | .array items => items | _ => #[]

/-- Whether the value is `true`. -/
def isTrue : Value → Bool | .bool b => b | _ => false

end Daps.Wire.Value
