module

public import Daps.Hammer.Site
import Daps.Hammer.Lists
import Daps.Hammer.Structure
import Lean.Meta.WHNF

/-! Moves that take a goal apart in fewer steps than the hammer's, or unfold it further. -/

namespace Daps.Prove
open Lean Meta Elab Hammer

/-- Whether a hypothesis of this type has parts or cases. -/
public def isSplittable (type : Expr) : MetaM Bool :=
  return [``And, ``Or, ``Exists, ``Nonempty].any (← whnfD type).isAppOf

/-- An `rcases` pattern that takes it apart all the way. The state has the names that are taken. -/
public partial def patternFor (binder : Name) (type : Expr) (depth := 5) :
    StateT (Array String) MetaM String := do
  let named : StateT (Array String) MetaM String := do
    let name ← nameFor binder type (← get)
    modify (·.push name)
    return name
  if depth == 0 || !(← isProp type) then return ← named
  let part (type : Expr) (binder := `h) := patternFor binder type (depth - 1)
  let pair (first second : String) :=
    s!"⟨{first}, {if second.startsWith "⟨" && second.endsWith "⟩" then (second.drop 1).dropEnd 1
      else second.toSlice}⟩"
  match_expr ← whnfD type with
  | And left right => return pair (← part left) (← part right)
  | Or left right => return s!"({← part left} | {← part right})"
  | Nonempty inner => return s!"⟨{← part inner `x}⟩"
  | Exists domain body =>
    let name := if body.isLambda then body.bindingName! else `x
    let first ← part domain name
    withLocalDeclD .anonymous domain fun x => return pair first (← part (body.beta #[x]))
  | Eq _ left right =>
    let isSolved (one other : Expr) := one.isFVar && !other.containsFVar one.fvarId!
    if isSolved left right || isSolved right left then return "rfl" else named
  | _ => named

def introduceAll (site : Site) : MetaM (Array Offer) := do
  forallTelescopeReducing site.target fun binders _ => do
    let patterns ← StateT.run' (s := #[]) <| binders.mapM fun binder => do
      let decl ← binder.fvarId!.getDecl
      if decl.binderInfo.isInstImplicit then return "_"
      -- The binders' own names are still free.
      let hidden := binders.foldl (·.setUserName ·.fvarId! .anonymous) (← getLCtx)
      withLCtx' hidden (patternFor decl.userName decl.type)
    let isPlain := patterns.all fun text =>
      text != "rfl" && !text.contains ' ' && !text.contains '⟨'
    return if patterns.isEmpty then #[]
      else #[.plain s!"{if isPlain then "intro" else "rintro"} {" ".intercalate patterns.toList}"]

def obtainAll (site : Site) : TermElabM (Array Offer) := do
  let splittable ← (site.hypotheses.take 12).filterM (isSplittable ·.type)
  (splittable.take 2).mapIdxM fun rank one => do
    let pattern ← (patternFor `h one.type).run' #[]
    return .plain s!"obtain {pattern} := {one.text}" (0.3 ^ rank.toFloat)

def extensionality (site : Site) : TermElabM (Array Offer) := do
  let some (type, _, _) := site.target.eq? | return #[]
  return if (← whnfD type).isForall || type.isProp then #[.plain "ext"] else #[]

/-- The goal's definitions, and the predicates and sets in their bodies. -/
def unfoldedFurther (site : Site) : TermElabM (Array Fact) := do
  let isPredicate (fact : Fact) : MetaM Bool := do
    forallTelescopeReducing (← getConstVal fact.name).type fun _ result => return result.isProp
  let mut found ← (← site.definitions).filterM (isPredicate ·)
  let mut next := found
  for _ in [:2] do
    let bodies ← next.filterMapM fun fact => return (← getConstInfo fact.name).value?
    let inner ← (← definitionsOf (mkAppN (mkSort 0) bodies) #[]).filterM (isPredicate ·)
    next := inner.filter fun fact => found.all (·.name != fact.name)
    found := found ++ next
  let setLemmas := [`Set.mem_setOf_eq, `Set.subset_def].filter (← getEnv).contains
  if found.isEmpty then return #[]
  return found.take 8 ++ (← setLemmas.toArray.mapM fun name => Fact.ofPremise { name, score := 1 })

def listing (name : String) (write : Array String → String) (facts : Site → TermElabM (Array Fact))
    (mustClose := false) : Move where
  name; mustClose
  needs? := write #["h"]
  offers site := do
    let facts ← facts site
    return if facts.isEmpty then #[] else #[{ step := pure { write, facts } }]

/-- An induction whose cases all follow from the definitions, as is usual for programs. -/
def inductionThen (closer options : String) : Move where
  name := s!"induction then {closer}"
  mustClose := true
  offers site := do
    let facts := (← site.definitions) ++ (← directed site 4)
    (structural.filter (·.name.startsWith "induction")).flatMapM fun move =>
      return (← move.offers site).map fun offer => { offer with step := do
        let first := (← offer.step).text
        return { facts, write := (s!"{first} <;> {withList (closer ++ options) ·}") } }

/-- Invertible steps, unfolding, and the hammer's tactics where it does not try them. -/
public def splitting : Array Move := #[
  { name := "rintro", offers := (introduceAll ·) },
  { name := "obtain all", offers := obtainAll },
  inductionThen "simp_all" "",
  inductionThen "grind" grindOptions,
  { name := "ext all", offers := extensionality },
  { name := "constructor invertible", offers := fun site => do
      let some head := (← whnfD site.target).getAppFn.constName? | return #[]
      return if isStructure (← getEnv) head then #[.plain "constructor"] else #[] },
  listing "simp only unfolded" (withList "simp only" · ++ " at *") unfoldedFurther,
  listing "grind unfolded" (withList s!"grind{grindOptions}") (mustClose := true) fun site => do
    let unfolded ← unfoldedFurther site
    if unfolded.isEmpty then return #[] else return unfolded ++ (← site.facts).take 10,
  listing "simp everywhere" (withList "simp" · ++ " at *") fun site =>
    if site.hasHypothesis then directed site 6 else pure #[],
  listing "simp contextual" (withList "simp +contextual") (directed · 10),
  listing "simp star" (fun texts => withList "simp" (texts.push "*")) fun site =>
    if site.hasHypothesis then directed site 5 else pure #[],
  listing "solve_by_elim deep" (withList "solve_by_elim (maxDepth := 6)") (mustClose := true)
    fun site => return (← site.facts).take 6,
  .simple "apply le_antisymm" (·.isEquation),
  .simple "symm" fun site => (site.isEquation || site.target.isAppOf ``Iff) && site.path.isEmpty,
  .simple "rw [eq_comm]" fun site => !site.isEquation && site.mentions [``Eq],
  .simple "contrapose!" (·.target.isArrow),
  .simple "exfalso" fun site => site.hasHypothesis && !site.path.isEmpty && !site.target.isFalse]

end Daps.Prove
