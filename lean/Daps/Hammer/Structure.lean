module

public import Daps.Hammer.Site
import Lean.Meta.RecExt
import Lean.Meta.WHNF
import Lean.Structure

/-! Moves that take the goal or a hypothesis apart. -/

namespace Daps.Hammer
open Lean Meta Elab

def introduce (site : Site) : TermElabM (Array Offer) := do
  let target ← whnfD site.target
  unless target.isForall do return #[]
  forallTelescope target fun binders _ => do
    let mut names := #[]
    for binder in binders do
      let decl ← binder.fvarId!.getDecl
      names := names.push <| ← withLCtx' ((← getLCtx).erase decl.fvarId) do
        if decl.binderInfo.isInstImplicit then pure "_" else nameFor decl.userName decl.type names
    return #[.plain s!"intro {" ".intercalate names.toList}"]

def inductiveOf? (type : Expr) : MetaM (Option InductiveVal) := do
  let some name := (← whnfD type).getAppFn.constName? | return none
  let some (.inductInfo info) := (← getEnv).find? name | return none
  return if info.ctors.length ≤ 12 then info else none

/-- An offer for each local that `write` has a text for. One that the target has goes first. -/
def eachLocal (name : String) (write : Site → Local → MetaM (Option String))
    (needs? : Option String := none) : Move where
  name; needs?
  offers site := do
    let mut offers := #[]
    for one in site.locals.take 16 do
      let isInTarget := site.target.containsFVar one.term.fvarId!
      if let some text ← write site one then
        let weight := (if one.isProof || isInTarget then 2 else 0.5) / (offers.size + 2).toFloat
        offers := offers.push (.plain text weight)
    return offers

def isSplittable (wantsProof : Bool) (holds : InductiveVal → Bool) (one : Local) : MetaM Bool :=
  return one.isProof == wantsProof && (← inductiveOf? one.type).any holds

def mayInduct (site : Site) : Bool := !site.path.any (·.startsWith "induction")

/-- The other variables of the target that an induction on `one` could vary. -/
def variedWith (site : Site) (one : Local) : MetaM (Array String) :=
  site.locals.reverse.filterMapM fun other => do
    let id := other.term.fvarId!
    let isFree := other.term != one.term && !other.isProof && !other.type.isSort
      && site.target.containsFVar id && !one.type.containsFVar id && !other.type.isForall
    return if isFree then some other.text else none

def onLocals : List Move := [
  eachLocal "cases" fun _ one =>
    return if ← isSplittable false (·.ctors.length != 1) one then s!"cases {one.text}" else none,
  eachLocal "cases structure" fun _ one =>
    return if ← isSplittable false (·.ctors.length == 1) one then s!"cases {one.text}" else none,
  eachLocal "cases hypothesis" fun _ one =>
    return if ← isSplittable true (·.name != ``Eq) one then s!"cases {one.text}" else none,
  eachLocal "obtain" fun _ one => do
    unless ← isSplittable true (·.name == ``Exists) one do return none
    return s!"obtain ⟨{← freshName "x"}, {← freshName "hx"}⟩ := {one.text}",
  eachLocal "subst" fun _ one =>
    return if one.type.eq?.any fun (_, left, right) => left.isFVar || right.isFVar
      then s!"subst {one.text}" else none,
  eachLocal "induction" fun site one =>
    return if mayInduct site && (← isSplittable false (·.isRec) one)
      then s!"induction {one.text}" else none,
  eachLocal "induction hypothesis" fun site one =>
    return if mayInduct site && (← isSplittable true (·.isRec) one)
      then s!"induction {one.text}" else none,
  eachLocal "induction generalizing" fun site one => do
    unless mayInduct site && (← isSplittable false (·.isRec) one) do return none
    let varied ← variedWith site one
    return if varied.isEmpty then none
      else s!"induction {one.text} generalizing {" ".intercalate varied.toList}",
  eachLocal "induction quotient" fun site one => do
    let isQuotient := !one.isProof && (← whnfD one.type).isAppOf ``Quot
    return if isQuotient && site.target.containsFVar one.term.fvarId!
      then s!"rcases {one.text} with ⟨{one.text}⟩" else none,
  eachLocal "exists" fun site one =>
    return if site.target.isAppOf ``Exists && !one.isProof && !one.type.isSort
      then s!"refine ⟨{one.text}, ?_⟩" else none,
  eachLocal "contrapose" (needs? := "contrapose! h") fun site one =>
    return if one.isProof && site.mentions [``Not, ``Ne, ``LT.lt] && site.path.length < 2
      then s!"contrapose! {one.text}" else none]

def eachDefinition (name : String) (write : Site → Fact → MetaM (Option String)) : Move where
  name
  offers site := do
    (← site.definitions).filterMapM fun fact =>
      return (← write site fact).map (.plain · fact.score)

def onDefinitions : List Move := [
  eachDefinition "unfold" fun site fact =>
    return if site.constants.contains fact.name then s!"unfold {fact.text}" else none,
  eachDefinition "unfold everywhere" fun site fact =>
    let has (one : Local) := (one.type.find? (·.isConstOf fact.name)).isSome
    return if site.hypotheses.any has then s!"unfold {fact.text} at *" else none,
  eachDefinition "induction functional" fun site fact =>
    return if mayInduct site && (← isRecursiveDefinition fact.name)
      then s!"fun_induction {fact.text}" else none]

/-- Induction by a premise whose conclusion is a variable's, such as `Finset.induction_on`. -/
def inductionUsing (site : Site) : TermElabM (Array Offer) := do
  unless mayInduct site do return #[]
  ((← site.facts).take 24).flatMapM fun fact => do
    let some { type, .. } := (← getEnv).findConstVal? fact.name | return #[]
    unless type.getForallBody.getAppFn.isBVar do return #[]
    let heads := type.getUsedConstantsAsSet
    return site.locals.filterMap fun one =>
      if one.type.getAppFn.constName?.any heads.contains && !one.type.isEq then
        some (.plain s!"induction {one.text} using {fact.text}" fact.score)
      else none

def named (name : String) (applies : Site → Bool) (base : String) : Move where
  name
  needs? := s!"{name} h"
  offers site := do
    let fresh ← freshName base
    return if applies site then #[.plain s!"{name} {fresh}"] else #[]

/-- Case splits on the target's variables: true, zero, equal or ordered. -/
def byCases (site : Site) : TermElabM (Array Offer) := do
  if site.path.contains "by_cases" then return #[]
  let mut offers := #[]
  for one in site.locals.reverse do
    if one.isProof || one.type.isSort || !site.target.containsFVar one.term.fvarId! then continue
    let name ← freshName "h"
    if one.type.isProp then offers := offers.push (.plain s!"by_cases {name} : {one.text}")
    else if site.mentions [``OfNat.ofNat, ``HDiv.hDiv, ``Inv.inv] then
      offers := offers.push (.plain s!"by_cases {name} : {one.text} = 0" 0.5)
    for other in site.locals.takeWhile (·.term != one.term) do
      if other.type == one.type && site.target.containsFVar other.term.fvarId! then
        offers := offers.push (.plain s!"by_cases {name} : {one.text} = {other.text}" 0.4)
        if site.mentions [``LE.le, ``LT.lt, ``Min.min, ``Max.max] then
          offers := offers.push (.plain s!"by_cases {name} : {one.text} ≤ {other.text}" 0.4)
  return offers.take 6

/-- Introductions, case splits, inductions and unfolding. -/
public def structural : Array Move := List.toArray <| onLocals ++ onDefinitions ++ [
  { name := "intro", offers := introduce },
  { name := "induction using", offers := inductionUsing },
  { name := "by_cases", offers := byCases },
  named "ext" (·.isEquation) "x",
  named "by_contra" (fun site => !site.target.isFalse && site.path.length < 2) "h",
  .simple "ext1" (·.isEquation),
  .simple "constructor" fun site => !site.isEquation && !site.target.hasExprMVar
    && !(site.target.isAppOf ``LE.le || site.target.isAppOf ``LT.lt) || site.target.isAppOf ``And,
  .simple "right" (·.target.isAppOf ``Or),
  .simple "congr" (·.isEquation),
  .simple "congr 1" (·.isEquation),
  .simple "split" fun site => site.constants.any fun name =>
    name == ``ite || name == ``dite || name.isStr && name.getString!.startsWith "match_",
  .simple "split_ifs" (·.mentions [``ite, ``dite]),
  .simple "dsimp" (·.path.length < 2)]

end Daps.Hammer
