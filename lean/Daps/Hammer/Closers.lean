module

public import Daps.Hammer.Site

/-! Moves that hand the goal to a tactic that takes no premises. -/

namespace Daps.Hammer
open Lean

def closer (text : String) (applies : Site → Bool := fun _ => true) : Move :=
  .simple text applies (mustClose := true)

def operations : List Name :=
  [``HAdd.hAdd, ``HSub.hSub, ``HMul.hMul, ``HDiv.hDiv, ``HPow.hPow, ``Neg.neg, ``Inv.inv]

def numbers : List Name := [``Nat, ``Int, `Rat, `Real, `Complex, `NNReal, `NNRat]

def isInequality (site : Site) : Bool :=
  [``LE.le, ``LT.lt, ``GE.ge, ``GT.gt, ``Ne].any site.target.isAppOf

def isIdentity (site : Site) : Bool := site.isEquation && site.mentions operations

/-- Whether it compares numbers, or elements of an ordered ring. -/
public def isArithmetic (site : Site) : Bool :=
  site.target.isFalse || (site.isEquation || isInequality site || site.target.isAppOf ``Not
    || site.target.isAppOf ``And)
    && site.mentions (numbers ++ [`Ring.toSub, `Semiring.toNonAssocSemiring, `CommRing.toRing])

def hasCast (site : Site) : Bool := site.mentions [``Nat.cast, ``Int.cast, `Rat.cast, `WithTop.some]

/-- Lean's own, and Aesop's and Mathlib's where the file imports them. -/
public def closers : Array Move := #[
  closer "assumption",
  closer "rfl",
  closer "trivial" (!·.target.hasMVar),
  closer "infer_instance" fun site => !site.isEquation && !isInequality site,
  closer "omega" (·.mentions [``Nat, ``Int, ``False]),
  closer "decide" fun site => !site.target.hasFVar,
  closer "solve_by_elim" (·.hasHypothesis),
  closer "bv_omega" (·.mentions [``BitVec]),
  closer "ac_rfl" (·.isEquation),
  closer "subsingleton" (·.isEquation),
  closer "aesop",
  closer "tauto" (·.mentions [``And, ``Or, ``Not, ``Iff]),
  closer "linarith" isArithmetic,
  closer "nlinarith" fun site => isArithmetic site && site.mentions [``HMul.hMul, ``HPow.hPow],
  closer "positivity" fun site => isInequality site && site.mentions [``OfNat.ofNat],
  closer "ring1" isIdentity,
  closer "abel1" fun site => isIdentity site && site.mentions [``HAdd.hAdd, ``HSub.hSub],
  closer "group" fun site => isIdentity site && site.mentions [``Inv.inv],
  closer "noncomm_ring" fun site => isIdentity site && site.mentions [``HMul.hMul],
  closer "order" fun site => isInequality site && site.hasHypothesis,
  closer "fun_prop" fun site => !site.isEquation && (site.target.find? (·.isLambda)).isSome,
  closer "cat_disch" (·.mentions [`Quiver.Hom]),
  closer "monoidal" (·.mentions [`CategoryTheory.MonoidalCategoryStruct.tensorObj]),
  closer "bicategory" (·.mentions [`CategoryTheory.Bicategory.homCategory]),
  closer "module" fun site => site.isEquation && site.mentions [``HSMul.hSMul],
  .simple "norm_num" fun site => site.mentions numbers && site.mentions [``OfNat.ofNat],
  .simple "norm_num at *" fun site => isArithmetic site && site.hasHypothesis,
  .simple "field_simp" fun site => site.mentions [``HDiv.hDiv, ``Inv.inv],
  .simple "ring_nf" fun site => isArithmetic site && site.mentions operations,
  .simple "gcongr" fun site => isInequality site || site.target.isAppOf ``HasSubset.Subset,
  .simple "norm_cast" hasCast,
  .simple "push_cast" hasCast]

end Daps.Hammer
