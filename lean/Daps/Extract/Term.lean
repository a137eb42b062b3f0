module

public import Lean.Expr
public import Lean.Data.NameMap.Basic
import Lean.Util.FoldConsts
import Daps.Wire.Msgpack

/-!
The one description of a statement or goal: its term as a reader sees it, in prefix order.

Instances, proofs and implicit arguments are left out, except for the head of the type that an
operation works on. This runs in the interpreter for every theorem of Mathlib, so it only copies
prepared bytes; `daps.library.terms` does the rest. `docs/protocol.md` gives the format.
-/

public section

namespace Daps.Extract
open Lean

namespace Tag
private abbrev close : UInt8 := 0
private abbrev constant : UInt8 := 1
private abbrev predicate : UInt8 := 2
private abbrev var : UInt8 := 3
private abbrev appliedVar : UInt8 := 4
private abbrev pi : UInt8 := 5
private abbrev instancePi : UInt8 := 6
private abbrev lambda : UInt8 := 7
private abbrev literal : UInt8 := 8
private abbrev sort : UInt8 := 9
private abbrev prop : UInt8 := 10
private abbrev unknown : UInt8 := 11
private abbrev onType : UInt8 := 12
private abbrev equation : UInt8 := 13
private abbrev connective : UInt8 := 14
private abbrev numeral : UInt8 := 15
end Tag

/--
How to read applications of a constant of this type. Bit 0: it gives a proposition. Bits 2–7: one
more than the position of its type argument. Bit `8 + i`: argument `i` is hidden. Bit 1 is spare.
-/
def signatureOf (type : Expr) : UInt64 := go type 0 0
where
  /-- Adds the binders from `position` on. -/
  go (type : Expr) (position signature : UInt64) : UInt64 :=
    match type with
    | .forallE _ domain body info =>
      let signature :=
        if info matches .default || position ≥ 56 then signature
        else
          let hidden := signature ||| (256 : UInt64) <<< position
          if signature &&& 0xfc == 0 && domain.isSort then hidden ||| (position + 1) <<< 2
          else hidden
      go body (position + 1) signature
    | .sort .zero => signature ||| 1
    | _ => signature

/-- A constant, prepared for writing. -/
structure Symbol where
  /-- Its tag and hash. -/
  private token : ByteArray
  private typePosition? : Option Nat
  /-- The shown arguments that stand before the last hidden one. -/
  private shown : List Nat
  /-- All arguments from here on are shown. -/
  private shownFrom : Nat

/-- What a statement of pure logic is made of, besides equations. -/
private def connectives : NameSet := .ofArray
  #[``And, ``Or, ``Not, ``Ne, ``Exists, ``True, ``False, ``ite, ``dite, ``Decidable, ``cast, ``id]

/-- The positions of the zeros below the highest one. -/
private partial def clearBits (bits : UInt64) (position : Nat) : List Nat :=
  if bits &&& (bits + 1) == 0 then []
  else
    let above := clearBits (bits >>> 1) (position + 1)
    if bits &&& 1 == 0 then position :: above else above

/-- Prepares a constant, given `signatureOf` its type. -/
def Symbol.new (name : Name) (signature : UInt64) : Symbol :=
  let hidden := signature >>> 8
  let shownFrom := if hidden == 0 then 0 else hidden.log2.toNat + 1
  let typePosition := (signature >>> 2 &&& 63).toNat
  let tag :=
    if name == ``Eq || name == ``Iff || name == ``HEq then Tag.equation
    else if name == ``OfNat.ofNat then Tag.numeral
    else if connectives.contains name then Tag.connective
    else if signature &&& 1 == 1 then Tag.predicate
    else Tag.constant
  { token := Wire.pushUInt32 (ByteArray.empty.push tag) name.hash.toUInt32
    typePosition? := if typePosition == 0 then none else some (typePosition - 1)
    shown := clearBits hidden 0
    shownFrom }

/-- The constants that some terms mention. Theorems map to `none`. -/
abbrev Symbols := NameMap (Option Symbol)

/-- The constants in `terms`, found in one native pass. -/
def constantsIn (terms : Array Expr) : Array Name :=
  (mkAppN (.sort .zero) terms).getUsedConstants

@[inline] private def pushIndex (out : ByteArray) (tag : UInt8) (index : Nat) : ByteArray :=
  out.push tag |>.push (index / 256).toUInt8 |>.push index.toUInt8

private def pushTypeHead (symbols : Symbols) (type : Expr) (out : ByteArray) : ByteArray :=
  match type.getAppFn with
  | .const name _ =>
    match symbols.find? name with
    | some (some symbol) => out.push Tag.onType ++ symbol.token
    | _ => out
  | .forallE .. => out.push Tag.onType |>.push Tag.pi
  | _ => out

mutual
/-- Past `limit` bytes, subterms are written as unknown: shared terms can be huge as trees. -/
private partial def pushTerm (symbols : Symbols) (limit : Nat) (term : Expr) (out : ByteArray) :
    ByteArray :=
  match term with
  | .bvar index => pushIndex out Tag.var index
  | .app .. | .const .. =>
    if out.size > limit then out.push Tag.unknown else
    match term.getAppFn with
    | .const name _ =>
      match symbols.find? name with
      | some (some symbol) =>
        let count := term.getAppNumArgs
        let out := out ++ symbol.token
        let out := match symbol.typePosition? with
          | some position =>
            if position < count then
              pushTypeHead symbols (term.getRevArg! (count - position - 1)) out
            else out
          | none => out
        pushArguments symbols limit term count symbol.shown symbol.shownFrom out
      | _ => out.push Tag.unknown
    | .bvar index =>
      pushArguments symbols limit term term.getAppNumArgs [] 0 (pushIndex out Tag.appliedVar index)
    | .lam .. =>
      if term.isHeadBetaTarget then pushTerm symbols limit term.headBeta out
      else out.push Tag.unknown
    | .mdata _ head => pushTerm symbols limit (mkAppN head term.getAppArgs) out
    | _ => out.push Tag.unknown
  | .forallE _ domain body info =>
    if out.size > limit then out.push Tag.unknown else
    let out := out.push (if info matches .instImplicit then Tag.instancePi else Tag.pi)
    pushTerm symbols limit body (pushTerm symbols limit domain out)
  | .lam _ domain body _ =>
    pushTerm symbols limit body (pushTypeHead symbols domain (out.push Tag.lambda))
  | .letE _ _ value body _ => pushTerm symbols limit (body.instantiate1 value) out
  | .mdata _ inner | .proj _ _ inner => pushTerm symbols limit inner out
  | .lit literal => Wire.pushUInt32 (out.push Tag.literal) (hash literal).toUInt32
  | .sort .zero => out.push Tag.prop
  | .sort _ => out.push Tag.sort
  | .fvar _ | .mvar _ => out.push Tag.unknown

private partial def pushArguments (symbols : Symbols) (limit : Nat) (term : Expr) (count : Nat)
    (shown : List Nat) (shownFrom : Nat) (out : ByteArray) : ByteArray :=
  match shown with
  | position :: rest =>
    if position < count then
      pushArguments symbols limit term count rest shownFrom
        (pushTerm symbols limit (term.getRevArg! (count - position - 1)) out)
    else out.push Tag.close
  | [] =>
    if shownFrom < count then
      pushArguments symbols limit term count [] (shownFrom + 1)
        (pushTerm symbols limit (term.getRevArg! (count - shownFrom - 1)) out)
    else out.push Tag.close
end

/-- Describes the start of a definition's body. -/
def describeBody (symbols : Symbols) (body : Expr) : ByteArray := pushTerm symbols 400 body .empty

/-- Describes a closed statement. Each hypothesis has its own budget, so the conclusion is kept. -/
partial def describeTerm (symbols : Symbols) (statement : Expr) (out : ByteArray := .empty) :
    ByteArray :=
  match statement with
  | .forallE _ domain body info =>
    let out := out.push (if info matches .instImplicit then Tag.instancePi else Tag.pi)
    describeTerm symbols body (pushTerm symbols (min (out.size + 2000) 60000) domain out)
  | .letE _ _ value body _ => describeTerm symbols (body.instantiate1 value) out
  | .mdata _ inner => describeTerm symbols inner out
  | _ => pushTerm symbols (out.size + 6000) statement out

end Daps.Extract
