module

public import Lean.Environment
public import Daps.Extract.Term
public import Daps.Wire.Msgpack
import Lean.PrivateName
import Lean.Util.FoldConsts

/-! The one description of a lemma or definition, from a compiled module or the open file. -/

public section

namespace Daps.Extract
open Lean

/-- The eight bytes that stand for a name in the dependency graph. The top bit is not its own. -/
def nameId (name : Name) (isDefinition := false) : ByteArray :=
  Wire.pushUInt64 .empty (name.hash <<< 1 >>> 1 ||| isDefinition.toUInt64 <<< 63)

private def generatedSuffixes : NameSet := .ofArray #[
  `eq_def, `eq_unfold, `inj, `injEq, `sizeOf_spec, `congr_simp, `hcongr, `induct, `induct_unfolding,
  `mutual_induct, `mutual_induct_unfolding, `fun_cases, `fun_cases_unfolding,
  `brecOn, `binductionOn,
  `eq, `go, `noConfusion, `ofNat_ctorIdx, `ctorIdx_spec, `enumToBitVec, `eq_iff_enumToBitVec_eq,
  `enumToBitVec_le, `eq_cond_enumToBitVec, `fixpoint_induct, `partial_correctness, `coinduct]

/-- Whether the name is of a form that Lean gives to what it generates. Users may choose one too. -/
private def looksGenerated (name : Name) : Bool :=
  let name := privateToUserName name
  name.isInternalDetail || match name with
    | .str _ last =>
      generatedSuffixes.contains (.mkSimple last) || last.startsWith "hcongr_"
        || last.startsWith "congr_eq_"
    | _ => true

/-- What the description needs to know about the module that is being described. -/
structure OwnModule where
  /-- A constant of this module, with its value. -/
  find? : Name → Option ConstantInfo
  /-- Whether a constant of this module has a place in its source. -/
  hasRange : Name → Bool
  /-- Whether a constant of any module is known to be neither theorem nor axiom. -/
  isDefinition : Name → Bool := fun _ => false

private def OwnModule.useId (own : OwnModule) (name : Name) : ByteArray :=
  nameId name (own.isDefinition name)

/-- Whether a constant of this module is a by-product of another, and so never shown. -/
private def OwnModule.isAuxiliary (own : OwnModule) (name : Name) : Bool :=
  looksGenerated name && ((privateToUserName name).isInternalOrNum || !own.hasRange name)

/-- Whether a constant of this module is one that proofs can cite. -/
def OwnModule.isCitable (own : OwnModule) (name : Name) (kind : ConstantKind) : Bool :=
  -- In `decreasing_by`, the theorem being proved is an axiom without a range.
  !own.isAuxiliary name
    && (kind != .axiom || own.hasRange name && !(own.find? name).any (·.isUnsafe))

/-- A theorem's proof, a written definition's body, or an inductive type's constructors. -/
def OwnModule.contents? (own : OwnModule) : ConstantInfo → Option Expr
  | .thmInfo { value, .. } => value
  | .defnInfo { name, value, .. } => if own.hasRange name then value else none
  | .inductInfo { ctors, .. } =>
    some <| (ctors.filterMap own.find?).foldr (mkForall .anonymous .default ·.type ·) (mkSort 0)
  | _ => none

/-- `nameId` of the ordinary names met so far: a look-up is faster than interpreting it again. -/
abbrev IdCache := NameMap ByteArray

private partial def pushUses (own : OwnModule) (names : Array Name) (index depth : Nat)
    (cache : IdCache) (out : ByteArray) : IdCache × ByteArray :=
  if h : index < names.size then
    let name := names[index]
    match cache.find? name with
    | some id => pushUses own names (index + 1) depth cache (out ++ id)
    | none =>
      let (cache, out) :=
        if !looksGenerated name then
          let id := own.useId name
          (cache.insert name id, out ++ id)
        else match own.find? name with
          | some info =>
            if !own.isAuxiliary name then (cache, out ++ own.useId name)
            else match depth, info.value? (allowOpaque := true) with
              | depth + 1, some value => pushUses own value.getUsedConstants 0 depth cache out
              | _, _ => (cache, out)
          | none =>
            -- Another module's `foo._simp_1` restates `foo`.
            let name := match name with
              | .str parent last => if last.startsWith "_simp_" then parent else name
              | _ => name
            (cache, out ++ own.useId name)
      pushUses own names (index + 1) depth cache out
  else (cache, out)

/-- The `nameId`s of the constants in a term, looking through its module's auxiliary lemmas. -/
def describeUses (own : OwnModule) (proof : Expr) (cache : IdCache) : IdCache × ByteArray :=
  pushUses own proof.getUsedConstants 0 4 cache .empty

/-- What is declared about a lemma. -/
structure Attributes where
  /-- It is `@[simp]`. -/
  isSimp : Bool
  /-- It is `@[deprecated]`. -/
  isDeprecated : Bool
  /-- It is an instance. -/
  isInstance : Bool

/-- The attributes as `daps.library.lemmas` numbers them. -/
def Attributes.toFlags (attributes : Attributes) : Nat :=
  attributes.isSimp.toNat + 2 * attributes.isDeprecated.toNat + 4 * attributes.isInstance.toNat

/-- Whether proofs cite constants of this kind. All others count as definitions. -/
def isLemmaKind (kind : ConstantKind) : Bool := kind matches .thm | .axiom

/-- A declaration's record, in the order of `daps.library.lemmas.Record`. -/
def lemmaRecord (name : Name) (flags : Nat) (kind : ConstantKind) (statement uses : ByteArray)
    (docstring : String) : Wire.Value :=
  let flags := flags + 8 * (isPrivateName name).toNat + 16 * (kind == .axiom).toNat
    + 32 * (!isLemmaKind kind).toNat
  .array #[.str name.toString, .bin (nameId name), .nat flags, .bin statement, .bin uses,
    .str docstring]

end Daps.Extract
