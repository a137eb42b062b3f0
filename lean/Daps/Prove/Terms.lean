module

public import Daps.Hammer.Site
import Daps.Hammer.Chains
import Daps.Hammer.Run
import Lean.Meta.SynthInstance

/-!
The terms that a goal suggests, and facts applied to them. `simp` and `grind` instantiate a lemma
only with what matches it. Many proofs need an instance that nothing in the goal matches yet.
-/

public section

namespace Daps.Prove
open Lean Meta Elab Hammer

/-- A term that may serve as an argument or a witness. -/
structure Candidate where
  /-- Itself. -/
  term : Expr
  /-- Its type. -/
  type : Expr
  /-- How likely it is to be wanted, up to 1. -/
  weight : Float

private def maxCandidates : Nat := 48
private def maxDepth : UInt32 := 14

/-- The term as an argument. -/
def argumentText (term : Expr) : MetaM String := parenthesised <$> oneLine term

/-- The explicit arguments in a term, at any depth, that have no bound variable. -/
partial def partsIn (term : Expr) (found : Array Expr := #[]) : MetaM (Array Expr) := do
  if found.size ≥ 4 * maxCandidates then return found
  match term with
  | .forallE _ type body _ | .lam _ type body _ => partsIn body (← partsIn type found)
  | .mdata _ inner => partsIn inner found
  | .app .. =>
    let found := if term.hasLooseBVars || found.contains term then found else found.push term
    if term.isAppOf ``OfNat.ofNat then return found
    let head := term.getAppFn
    let infos ← if head.hasLooseBVars then pure #[] else (·.paramInfo) <$> getFunInfo head
    term.getAppArgs.zipIdx.foldlM (init := found) fun found (argument, index) =>
      if infos[index]?.all (·.isExplicit) then partsIn argument found else pure found
  | _ => return found

/-- Local functions applied to these terms. -/
private def applications (site : Site) (arguments : Array Candidate) : MetaM (Array Candidate) :=
  site.locals.flatMapM fun function => do
    if function.isProof || function.type.isSort then return #[]
    let some applied ← if function.type.isForall then pure (some function.term)
      else coerceToFunction? function.term | return #[]
    let .forallE _ domain _ .default ← whnfR (← inferType applied) | return #[]
    arguments.filterMapM fun argument => do
      unless ← withReducible (isDefEq domain argument.type) do return none
      let term := mkApp applied argument.term
      return some { term, type := ← inferType term, weight := 0.5 * argument.weight }

/-- The goal's variables, its parts, and its functions' values, the likeliest first. -/
def candidatesOf (site : Site) : MetaM (Array Candidate) := do
  let variables : Array Candidate := (site.locals.filter fun one =>
    !one.isProof && !one.type.isSort).map fun { term, type, .. } =>
      { term, type, weight := if site.target.containsFVar term.fvarId! then 1 else 0.7 }
  let ofTarget ← partsIn site.target
  let all ← site.hypotheses.foldlM (fun found one => partsIn one.type found) ofTarget
  let parts ← all.zipIdx.filterMapM fun (term, index) => do
    if term.approxDepth > maxDepth || term.hasExprMVar then return none
    let type ← inferType term
    if type.isSort && !type.isProp || (← isProp type) then return none
    let size := (← partsIn term).size.toFloat
    return some { term, type, weight := (if index < ofTarget.size then 0.8 else 0.6) / size.sqrt }
  let made := (← applications site variables).filter (!all.contains ·.term)
  return ((variables ++ parts ++ made).insertionSort (·.weight > ·.weight)).take maxCandidates

/-- A fact with its arguments, and what it then says. -/
structure Instance extends Fact where
  /-- Its statement. -/
  type : Expr

private structure Slot where
  hole : MVarId
  info : BinderInfo
  name : Name
  isProof : Bool
  isType : Bool

/-- An implicit argument is named, unless an explicit one determines it. -/
private def spell? (fact : Fact) (slots : Array Slot) (conclusion : Expr) (weight : Float) :
    MetaM (Option Instance) := do
  let mut (texts, wanting) := (#[parenthesised fact.text], #[])
  for slot in slots do
    if ← slot.hole.isAssigned then continue
    if slot.info.isInstImplicit then
      let .some found ← trySynthInstance (← slot.hole.getType) | return none
      slot.hole.assign found
    else if slot.isProof then wanting := wanting.push (Expr.mvar slot.hole)
  let given ← slots.filterM fun slot => pure slot.info.isExplicit <&&> slot.hole.isAssigned
  let types ← given.mapM fun slot => do instantiateMVars (← slot.hole.getType)
  let mut isInOrder := true
  for slot in slots do
    let value ← instantiateMVars (.mvar slot.hole)
    if wanting.contains value then isInOrder := false
    else if value.hasExprMVar then return none
    else if slot.info.isExplicit && isInOrder then texts := texts.push (← argumentText value)
    else if slot.info.isInstImplicit || !slot.info.isExplicit && types.any (value.occurs ·) then
      continue
    else if slot.name.hasMacroScopes then return none
    else texts := texts.push s!"({slot.name} := {← oneLine value})"
  let type ← instantiateMVars (← mkForallFVars wanting conclusion (binderInfoForMVars := .default))
  if type.hasMVar then return none
  let score := fact.score * weight * 0.5 ^ wanting.size.toFloat
  return some { text := " ".intercalate texts.toList, score, type }

/-- Up to `limit` instances: with the hypotheses that fit, and then with candidates for the rest. -/
partial def instancesOf (site : Site) (candidates : Array Candidate) (fact : Fact) (limit : Nat) :
    MetaM (Array Instance) := withoutModifyingState do
  let type ← typeOf fact
  let (holes, infos, conclusion) ← if fact.name.isAnonymous then forallMetaTelescopeReducing type
    else forallMetaTelescope type
  if holes.isEmpty then return #[]
  let slots ← (holes.zip infos).mapM fun (hole, info) => do
    let { userName, type, .. } ← hole.mvarId!.getDecl
    return { hole := hole.mvarId!, info, name := userName, isProof := ← isProp type
             isType := type.isSort && !type.isProp : Slot }
  let asked := slots.toList.filter (!·.info.isInstImplicit)
  let ofLocals (locals : Array Local) :=
    locals.map fun { term, type, .. } => Candidate.mk term type 1
  let (found, steps) := (← IO.mkRef #[], ← IO.mkRef 0)
  let rec fill (weight : Float) (used : List Expr) : List Slot → MetaM Unit
    | [] => do
      if let some one ← spell? fact slots conclusion weight then found.modify (·.push one)
    | slot :: rest => do
      if ← slot.hole.isAssigned then return ← fill weight used rest
      let options := if slot.isProof then ofLocals (site.hypotheses.filter (·.text != fact.text))
        else if slot.isType then ofLocals (site.locals.filter (·.type.isSort)) else candidates
      let mut fitting := 0
      for option in options do
        if fitting ≥ 4 || (← steps.get) > 12 * limit then break
        let state ← Meta.saveState
        let fits := withReducible (isDefEq (.mvar slot.hole) option.term)
        if ← withReducibleAndInstances (isDefEq (← slot.hole.getType) option.type) <&&> fits then
          fitting := fitting + 1
          steps.modify (· + 1)
          let again := if used.contains option.term then 0.3 else 1
          fill (weight * option.weight * again) (option.term :: used) rest
          state.restore
      if slot.isProof && fitting == 0 then fill weight used rest
  let (proofs, values) := asked.partition (·.isProof)
  fill 1 [] (proofs ++ values.reverse)
  return ((← found.get).insertionSort (·.score > ·.score)).take limit

/-- The likeliest instances of the goal's hypotheses and premises. Each elaborates as it is. -/
def likelyInstances (site : Site) (candidates : Array Candidate) (count : Nat) :
    TermElabM (Array Instance) := do
  let own : Array (Fact × Nat) := (site.hypotheses.take 8).map fun { text, .. } =>
    ({ text, score := 0.6 }, 6)
  let premises := ((← site.facts).take 24).map fun fact =>
    ({ fact with score := fact.score.sqrt }, 4)
  let all : Array Instance ← (own ++ premises).flatMapM fun (fact, limit) =>
    return (← within 300 (instancesOf site candidates fact limit)).getD #[]
  let mut kept : Array Instance := #[]
  for one in all.insertionSort (·.score > ·.score) do
    if kept.size == count then break
    let isKnown := kept.any (·.type == one.type) || site.locals.any (·.type == one.type)
    if isKnown || one.text.length > 90 then continue
    let ran? ← withoutModifyingState (within 100 (runText s!"have := {one.text}" site.goal))
    if ran?.any (·.length == 1) then kept := kept.push one
  return kept

end Daps.Prove
