module

public import Daps.Hammer.Site
import Daps.Hammer.Run

/-! Moves that use one premise or hypothesis. The search strings them into chains. -/

namespace Daps.Hammer
open Lean Meta Elab

/-- The statement of a fact, with fresh universes. -/
public def typeOf (fact : Fact) : MetaM Expr := do
  match (← getLCtx).findFromUserName? fact.text.toName with
  | some decl => instantiateMVars decl.type
  | none =>
    unless fact.name.isAnonymous do return ← inferType (← mkConstWithFreshMVarLevels fact.name)
    let some term ← parseWith (Parser.categoryParserFn `term) fact.text | failure
    instantiateMVars (← inferType (← (Term.withoutErrToSorry (Term.elabTerm term none)).run'))

def conclusionOf (fact : Fact) : MetaM Expr :=
  try return (← typeOf fact).getForallBody.cleanupAnnotations catch _ => return default

/-- As an argument. -/
public def parenthesised (text : String) : String :=
  if text.contains ' ' then s!"({text})" else text

/-- The fact with a hole for each explicit argument, so that a field of it can be taken. -/
def saturated (fact : Fact) : MetaM String := do
  let rec explicit : Expr → Nat
    | .forallE _ _ body info => explicit body + info.isExplicit.toNat
    | _ => 0
  let holes := String.join (.replicate (explicit (← typeOf fact)) " _")
  return parenthesised (parenthesised fact.text ++ holes)

/--
The fact applied to the goal's hypotheses, and then to its variables: first to one of the same
name, as in a sibling. An argument that nothing fits is a hole.
-/
def instantiated (site : Site) (fact : Fact) : MetaM String := withoutModifyingState do
  let (arguments, infos, _) ← forallMetaTelescope (← typeOf fact)
  let mut texts := arguments.map fun _ => "_"
  let mut used := #[fact.text]
  for wantsProof in [true, false] do
    for argument in arguments, info in infos, index in [:arguments.size] do
      let { type, userName, .. } ← argument.mvarId!.getDecl
      if info.isInstImplicit || type.isSort || (← isProp type) != wantsProof
          || (← argument.mvarId!.isAssigned) then continue
      let free := site.locals.reverse.filter fun one =>
        one.isProof == wantsProof && !used.contains one.text
      let (namesakes, others) := free.partition (·.text == userName.toString)
      if let some fitting ← (namesakes ++ others).findM? (isDefEq argument ·.term) then
        used := used.push fitting.text
        if info.isExplicit then texts := texts.set! index fitting.text
        else if !userName.hasMacroScopes then
          texts := texts.set! index s!"({userName} := {fitting.text})"
  let shown := (texts.zip infos).filterMap fun (text, info) =>
    if info.isExplicit || text.startsWith "(" then some text else none
  return " ".intercalate (parenthesised fact.text :: shown.toList)

abbrev Source := Site → TermElabM (Array Fact)

def premises (count : Nat) : Source := fun site => return (← site.facts).take count

def hypotheses : Source := fun site =>
  return (site.hypotheses.take 10).mapIdx fun rank { text, type, .. } =>
    let isEquation := type.getForallBody.isEq || type.getForallBody.isAppOf ``Iff
    { text, score := 2 / (rank + 2).toFloat, traits := ⟨isEquation, true, true, false⟩ }

/-- A move with an offer for each fact that `fit` weighs above zero. -/
def each (name : String) (source : Source) (write : Site → Fact → MetaM String)
    (fit : Site → Fact → MetaM Float := fun _ _ => pure 1) (mustClose := false)
    (needs? : Option String := none) : Move where
  name; mustClose; needs?
  offers site := do
    (← source site).filterMapM fun fact => do
      let weight := fact.score * (← fit site fact)
      return if weight > 0 then some { step := .plain <$> write site fact, weight } else none

def concludes (heads : List Name) (_ : Site) (fact : Fact) : MetaM Float := do
  let conclusion ← conclusionOf fact
  return if heads.any conclusion.isAppOf then 1 else 0

/-- The server matches by shape, and so misses some occurrences. -/
def rewrites (backward : Bool) (_ : Site) (fact : Fact) : MetaM Float :=
  let { isEquation, hasLeft, hasRight, .. } := fact.traits
  return if !isEquation then 0 else if (if backward then hasRight else hasLeft) then 1 else 0.1

def relations : List Name := [``Eq, ``Iff, ``LE.le, ``LT.lt, ``HasSubset.Subset, ``Dvd.dvd]

/-- Whether both the fact and the target are relations that chain. -/
def chains (site : Site) (fact : Fact) : MetaM Float :=
  if relations.any site.target.isAppOf then concludes relations site fact else pure 0

def field (suffix : String) (_ : Site) (fact : Fact) : MetaM String :=
  return s!"apply {← saturated fact}.{suffix}"

/-- `assumption` covers a hypothesis that takes no argument. -/
def isApplicable (_ : Site) (fact : Fact) : MetaM Float := do
  let some decl := (← getLCtx).findFromUserName? fact.text.toName | return 1
  return if (← whnfD decl.type).isForall then 1 else 0

def withBoth (suffix : String) (source : Source) : List Move := [
  each s!"apply{suffix}" source (fun _ fact => return s!"apply {fact.text}") isApplicable,
  each s!"apply mp{suffix}" source (field "mp") (concludes [``Iff]),
  each s!"apply mpr{suffix}" source (field "mpr") (concludes [``Iff]),
  each s!"apply symm{suffix}" source (field "symm") (concludes [``Eq, ``Iff, ``Ne]),
  each s!"apply left{suffix}" source (field "1") (concludes [``And]),
  each s!"apply right{suffix}" source (field "2") (concludes [``And]),
  each s!"apply trans{suffix}" source (field "trans") chains,
  each s!"rw{suffix}" source (fun _ fact => return s!"rw [{fact.text}]") (rewrites false),
  each s!"rw back{suffix}" source (fun _ fact => return s!"rw [← {fact.text}]") (rewrites true),
  each s!"simpa{suffix}" source (fun site fact => return s!"simpa using {← instantiated site fact}")
    (mustClose := true),
  each s!"exact_mod_cast{suffix}" source
    (fun _ fact => return s!"exact_mod_cast {← saturated fact}") (mustClose := true)
    (fit := fun site _ => return if site.mentions [``Nat.cast, ``Int.cast] then 1 else 0)]

/-- Rewrites the latest hypothesis that has the fact's left side. -/
def rewriteHypothesis (site : Site) (fact : Fact) : MetaM String := do
  let head := match (← conclusionOf fact).getAppArgs.pop.back? with
    | some left => left.getAppFn.constName?
    | none => none
  let some found := site.hypotheses.find? fun hypothesis =>
      head.any fun head => (hypothesis.type.find? (·.isConstOf head)).isSome
    | throwError "no hypothesis has it"
  return s!"rw [{fact.text}] at {found.text}"

/-- Forward reasoning, and the steps of `apply` and `rw` chains. -/
public def chainMoves : Array Move := List.toArray <|
  withBoth "" (premises 128) ++ withBoth " hypothesis" hypotheses ++ [
  -- An unlikely premise that closes the goal outright is as good as a likely one.
  each "exact" (fun site => return (← site.facts).drop 3) (mustClose := true)
    (fun _ fact => return s!"apply {fact.text} <;> assumption")
    fun _ fact => return fact.score ^ (-0.75 : Float),
  each "apply trans back" (premises 16) (fit := chains) fun site fact =>
    let rule := match site.target.getAppFn.constName? with
      | ``Eq => "Eq.trans"
      | ``Iff => "Iff.trans"
      | ``LT.lt => "lt_of_le_of_lt"
      | ``Dvd.dvd => "dvd_trans"
      | _ => "le_trans"
    return s!"apply {rule} _ {← saturated fact}",
  each "rw instantiated" (premises 12) (fit := rewrites false) fun site fact =>
    return s!"rw [{← instantiated site fact}]",
  each "rw back instantiated" (premises 12) (fit := concludes [``Eq, ``Iff]) fun site fact =>
    return s!"rw [← {← instantiated site fact}]",
  each "simp only everywhere" (premises 12) (fun _ fact => return s!"simp only [{fact.text}] at *")
    fun site fact => if site.hypotheses.isEmpty then pure 0 else rewrites false site fact,
  each "rw at" (premises 16) rewriteHypothesis (rewrites false),
  each "simp one" (premises 16) (fun _ fact => return s!"simp [{fact.text}]") (rewrites false),
  each "simp one back" (premises 16) (fun _ fact => return s!"simp [← {fact.text}]")
    (rewrites true),
  each "simp only one" (premises 16) (fun _ fact => return s!"simp only [{fact.text}]")
    (rewrites false),
  each "simp_all one" (premises 8) (fun _ fact => return s!"simp_all [{fact.text}]")
    (rewrites false),
  each "have" (premises 16) fun site fact =>
    return s!"have {← freshName "h"} := {← instantiated site fact}",
  each "convert" (premises 8) (fun _ fact => return s!"convert {← saturated fact} using 1")
    (needs? := "convert h"),
  each "exact dual" (premises 8) (mustClose := true) (needs? := "exact αᵒᵈ") fun site fact => do
    let some ordered := site.locals.reverse.find? fun l => l.type.isSort && l.text.length == 1
      | throwError "no type variable"
    return s!"apply {fact.text} ({ordered.text} := {ordered.text}ᵒᵈ) <;> assumption"]

end Daps.Hammer
