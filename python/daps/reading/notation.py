"""What the common signs of core and Mathlib may stand for, and how their constants take types."""

from daps.library import terms
from daps.rank.text import INFIX

_MEANINGS = {
    "¬": "Not", "∃": "Exists", "∃!": "ExistsUnique", "≍": "HEq", "≈": "HasEquiv.Equiv",
    "∈": "Membership.mem", "⊆": "HasSubset.Subset LE.le", "⊂": "HasSSubset.SSubset LT.lt",
    "\\": "SDiff.sdiff", "ᶜ": "Compl.compl HasCompl.compl", "∅": "EmptyCollection.emptyCollection",
    "⊔": "Max.max", "⊓": "Min.min", "⊤": "Top.top", "∞": "Top.top", "⊥": "Bot.bot", "⋖": "CovBy",
    "⁻¹": "Inv.inv", "!": "Nat.factorial", "√": "Real.sqrt", "π": "Real.pi", "∘": "Function.comp",
    "⌊": "Int.floor", "⌈": "Int.ceil", "#": "Finset.card Cardinal.mk", "&&": "Bool.and",
    "||": "Bool.or", "∑": "Finset.sum", "∏": "Finset.prod", "⋃": "Set.iUnion", "⋂": "Set.iInter",
    "⨆": "iSup", "⨅": "iInf", "''": "Set.image", "⁻¹'": "Set.preimage", "×ˢ": "SProd.sprod",
    "{|": "setOf Set.ofPred", "{//": "Subtype", "(": "Prod.mk", "⟦": "Quotient.mk",
    "⟨": "Subtype.mk Fin.mk Sigma.mk", "×": "Prod", "⊕": "Sum", "ˣ": "Units", "ᵒᵖ": "Opposite",
    "ᵒᵈ": "OrderDual", "ᵐᵒᵖ": "MulOpposite", "ᵀ": "Matrix.transpose", "~": "List.Perm",
    "<+": "List.Sublist", "<+:": "List.IsPrefix", "<:+": "List.IsSuffix", "<:+:": "List.IsInfix",
    "ℕ": "Nat", "ℤ": "Int", "ℚ": "Rat", "ℝ": "Real", "ℂ": "Complex", "𝓝": "nhds",
    "𝓟": "Filter.principal", "=ᶠ[": "Filter.EventuallyEq", "≤ᶠ[": "Filter.EventuallyLE",
    "≃": "Equiv", "↪": "Function.Embedding", "→*": "MonoidHom", "→+": "AddMonoidHom",
    "→+*": "RingHom", "→*₀": "MonoidWithZeroHom", "→₀": "Finsupp", "→o": "OrderHom",
    "≃*": "MulEquiv", "≃+": "AddEquiv", "≃+*": "RingEquiv", "≃o": "OrderIso", "≃ₜ": "Homeomorph",
    "↪o": "OrderEmbedding", "→ₗ[": "LinearMap", "≃ₗ[": "LinearEquiv", "→ₐ[": "AlgHom",
    "≃ₐ[": "AlgEquiv", "⟶": "Quiver.Hom", "≫": "CategoryTheory.CategoryStruct.comp",
    "𝟙": "CategoryTheory.CategoryStruct.id", "⥤": "CategoryTheory.Functor",
    "⋙": "CategoryTheory.Functor.comp", "𝟭": "CategoryTheory.Functor.id",
    "≅": "CategoryTheory.Iso", "≪≫": "CategoryTheory.Iso.trans", "≌": "CategoryTheory.Equivalence",
    "⊣": "CategoryTheory.Adjunction", "⊗": "CategoryTheory.MonoidalCategoryStruct.tensorObj",
    "◁": "CategoryTheory.MonoidalCategoryStruct.whiskerLeft CategoryTheory.Bicategory.whiskerLeft",
    "▷": "CategoryTheory.MonoidalCategoryStruct.whiskerRight "
    "CategoryTheory.Bicategory.whiskerRight",
    ".1": "Prod.fst", ".2": "Prod.snd", "⇑": "DFunLike.coe",
    "↑": "Nat.cast Int.cast Rat.cast Fin.val Subtype.val Units.val SetLike.coe Set.Elem "
    "WithTop.some WithBot.some WithZero.coe Multiset.ofList NNReal.toReal ENNReal.ofNNReal "
    "Real.toEReal Complex.ofReal PNat.val",
}  # fmt: skip
MEANINGS = {sign: names.split() for sign, names in (INFIX | _MEANINGS).items()}

# The tags that `Daps.Extract.Term` gives by name.
_CONNECTIVES = "And Or Not Ne Exists True False ite dite Decidable cast id"
TAGS = dict.fromkeys(_CONNECTIVES.split(), terms.CONNECTIVE) | {"OfNat.ofNat": terms.NUMERAL}
TAGS |= dict.fromkeys(("Eq", "Iff", "HEq"), terms.EQUATION)

# Constants that work on the type of some of their arguments, and those that also give that type.
_RELATIONS = "Eq Ne LE.le LT.lt GE.ge GT.gt Dvd.dvd HasSubset.Subset HasSSubset.SSubset Disjoint"
_OPERATIONS = (
    "HAdd.hAdd HSub.hSub HMul.hMul HDiv.hDiv HMod.hMod Neg.neg Inv.inv Max.max Min.min abs "
    "HAppend.hAppend Union.union Inter.inter SDiff.sdiff Compl.compl HasCompl.compl"
)
_OF_NO_ARGUMENT = (
    "Top.top Bot.bot EmptyCollection.emptyCollection Singleton.singleton OfNat.ofNat "
    "Nat.cast Int.cast Rat.cast"
)
_OF_THE_FIRST = "HPow.hPow HSMul.hSMul DFunLike.coe SetLike.coe Norm.norm Membership.mem"
TYPED_BY = dict.fromkeys(f"{_RELATIONS} {_OPERATIONS} Dist.dist".split(), slice(0, 2))
TYPED_BY |= dict.fromkeys(_OF_NO_ARGUMENT.split(), slice(0, 0))
TYPED_BY |= dict.fromkeys(_OF_THE_FIRST.split(), slice(0, 1))
TYPED_BY |= {"Insert.insert": slice(1, 2), "ite": slice(1, 3)}
CLOSED = {*_OPERATIONS.split(), *_OF_NO_ARGUMENT.split(), "HPow.hPow", "ite", "Insert.insert"}
