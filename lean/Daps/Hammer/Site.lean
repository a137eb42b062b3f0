module

public import Daps.Hammer.Script
import Daps.Hammer.Run
import Lean.Meta.Instances
import Lean.Meta.Match.MatcherInfo
import Lean.ProjFns

/-! What moves may know of a goal, and what they make of it. -/

public section

namespace Daps.Hammer
open Lean Meta Elab

/-- A variable or hypothesis that can be named. -/
structure Local where
  /-- Its name, as it is written. -/
  text : String
  /-- Itself. -/
  term : Expr
  /-- Its type. -/
  type : Expr
  /-- Whether it is a hypothesis. -/
  isProof : Bool

/-- A goal as moves see it. The actions run once, in the goal's context. -/
structure Site where
  /-- The goal. -/
  goal : MVarId
  /-- What is to be shown. -/
  target : Expr
  /-- The constants in the target. -/
  constants : NameSet
  /-- The latest first, without instances. -/
  locals : Array Local
  /-- The moves that led here. -/
  path : List String
  /-- The premises, best first. -/
  facts : TermElabM (Array Fact)
  /-- The definitions that are worth unfolding, the most special first. -/
  definitions : TermElabM (Array Fact)

/-- One thing that a move would try. -/
structure Offer where
  /-- Finds the step. It may fail, and is paid for from the attempt's budget. -/
  step : TermElabM Step
  /-- How promising it is beside the move's other offers, up to 1. -/
  weight : Float := 1

/-- One way of attacking goals. The schedule knows it by name. -/
structure Move where
  /-- Its name, which starts with that of its tactic. -/
  name : String
  /-- Whether only closing the goal counts. -/
  mustClose : Bool := false
  /-- A tactic that parses only where the file imports what the move needs. -/
  needs? : Option String := none
  /-- What it would try. -/
  offers : Site → TermElabM (Array Offer)

/-- Writes a constant as a fact. -/
def Fact.ofPremise (premise : Premise) : MetaM Fact :=
  return { premise with text := ← resolvingName premise.name }

/-- The variables and hypotheses of the current context, the latest first. -/
def currentLocals : MetaM (Array Local) := do
  let instances ← getLocalInstances
  let tokens := Parser.getTokenTable (← getEnv)
  (← getLCtx).foldrM (init := #[]) fun decl locals => do
    if decl.isImplementationDetail || decl.userName.hasMacroScopes
        || instances.any (·.fvar == decl.toExpr) then return locals
    let type ← instantiateMVars decl.type
    let text := decl.userName.toStringWithToken (isToken := fun word => (tokens.find? word).isSome)
    return locals.push { text, term := decl.toExpr, type, isProof := ← isProp type }

/-- A name like `base` that is neither in the context nor among `taken`. -/
def freshName (base : String) (taken : Array String := #[]) : MetaM String := do
  let context ← getLCtx
  let isFree (text : String) := !taken.contains text && !context.usesUserName (.mkSimple text)
  let variants := (Array.range 100).map fun n => base ++ if n == 0 then "" else n.toSubscriptString
  return (variants.find? isFree).getD base

/-- A fresh name for a binder of this name and type. -/
def nameFor (binder : Name) (type : Expr) (taken : Array String) : MetaM String := do
  let base := binder.eraseMacroScopes.toString
  let isPlain := base.length ≤ 4 && base.all (fun c => c.isAlpha || isLetterLike c)
    && ((Parser.getTokenTable (← getEnv)).find? base).isNone
  if ← isProp type then
    freshName (if base.endsWith "ih" then "ih" else if isPlain && base.startsWith "h" then base
      else "h") taken
  else freshName (if isPlain then base else "x") taken

/-- The `rename_i` that makes every variable and hypothesis nameable, if one is not. -/
def renaming? : MetaM (Option String) := do
  let (context, instances) := (← getLCtx, ← getLocalInstances)
  let mut names := #[]
  for decl in context do
    let isShadowed := (context.findFromUserName? decl.userName).any (·.fvarId != decl.fvarId)
    if decl.isImplementationDetail || !(decl.userName.hasMacroScopes || isShadowed) then continue
    if !instances.any (·.fvar == decl.toExpr) then
      names := names.push (← nameFor decl.userName decl.type names)
    else if !names.isEmpty then names := names.push "_"
  return if names.isEmpty then none else some s!"rename_i {" ".intercalate names.toList}"

private def neverUnfolded : NameSet := .ofArray
  #[``Not, ``Ne, ``ite, ``dite, ``cond, ``id, ``GE.ge, ``GT.gt, ``inferInstance, ``outParam,
    ``Nat.cast, ``Int.cast, ``Decidable.decide]

/-- A later module's definition is the more special, and the target's go before the others. -/
def definitionsOf (target : Expr) (locals : Array Local) : MetaM (Array Fact) := do
  let env ← getEnv
  let inTarget := target.getUsedConstants
  let all := (mkAppN target ((locals.filter (·.isProof)).map (·.type))).getUsedConstants
  let usable ← all.filterM fun name => do
    if neverUnfolded.contains name || env.isProjectionFn name || isInstanceCore env name
        || isMatcherCore env name || (privateToUserName name).isInternalDetail
        || !(env.findAsync? name).any (·.kind == .defn) then return false
    let result := (← getConstVal name).type.getForallBody
    return !(result.isSort && !result.isProp) && !result.getAppFn.constName?.any (isClass env)
  let lateness (name : Name) := (env.getModuleIdxFor? name).elim 1000000 (·.toNat)
  let sorted := usable.insertionSort (lateness · > lateness ·)
  (sorted.take 6).mapIdxM fun rank name => Fact.ofPremise
    { name, score := (if inTarget.contains name then 1 else 0.5) / (rank + 1).toFloat }

/-- Looks at a goal, in its context. -/
def Site.new (goal : MVarId) (path : List String) (facts : TermElabM (Array Fact)) :
    TermElabM Site := do
  let target := (← instantiateMVars (← goal.getType)).cleanupAnnotations
  let locals ← currentLocals
  return {
    goal, target, locals, path, constants := target.getUsedConstantsAsSet
    facts := ← once #[] facts, definitions := ← once #[] (definitionsOf target locals) }

/-- The hypotheses, the latest first. -/
def Site.hypotheses (site : Site) : Array Local := site.locals.filter (·.isProof)

/-- Whether it has a hypothesis. -/
def Site.hasHypothesis (site : Site) : Bool := site.locals.any (·.isProof)

/-- Whether the target is an equation. -/
def Site.isEquation (site : Site) : Bool := site.target.isEq

/-- Whether the target has one of these constants. -/
def Site.mentions (site : Site) (names : List Name) : Bool := names.any site.constants.contains

/-- An offer of this text. -/
def Offer.plain (text : String) (weight : Float := 1) : Offer := ⟨pure (.plain text), weight⟩

/-- A move with one text, tried where `applies`. -/
def Move.simple (text : String) (applies : Site → Bool := fun _ => true) (mustClose := false) :
    Move :=
  { name := text, mustClose, needs? := text
    offers := fun site => pure (if applies site then #[.plain text] else #[]) }

end Daps.Hammer
