module

public import Daps.Hammer.Site
import Daps.Extract.Steps
import Daps.Hammer.Analogy
import Daps.Hammer.Run
import Daps.Hammer.Spelling
import Lean.Meta.Instances

/-!
The tactics of similar proof states, as in Tactician (Blaauwbroek et al., 2020). No compiled file
has states, so the proofs of similar theorems are run again here. Each state that they pass through
is remembered with the tactics that followed it, and any goal of the search may draw on those.
-/

namespace Daps.Prove
open Lean Meta Elab Hammer

/-- A state in the middle of another proof. -/
structure Remembered where
  /-- The state as a proposition. -/
  statement : Expr
  symbols : Std.HashMap Name Float
  /-- Its tactic, and those after it in the same block. -/
  pieces : Array Piece
  sibling : Sibling

def siblingCount : Nat := 32
def laterSiblingCount : Nat := 6
def offeredCount : Nat := 8

/-- What the target is about weighs most, and then what it and the hypotheses mention. -/
def symbolsOf (target : Expr) (hypotheses : Array Expr) : MetaM (Std.HashMap Name Float) := do
  let env ← getEnv
  let add (weight : Float) (symbols : Std.HashMap Name Float) (term : Expr) :=
    term.getUsedConstants.foldl (init := symbols) fun symbols name =>
      let isStructural := isInstanceCore env name || isClass env name
      if isStructural then symbols else symbols.insert name weight
  let head := if target.isForall then `forall else target.getAppFn.constName?.getD .anonymous
  return (add 1 (hypotheses.foldl (add 0.4) {}) target).insert (head ++ `head) 1.5

def likeness (one other : Std.HashMap Name Float) : Float :=
  let product (one other : Std.HashMap Name Float) :=
    one.fold (fun sum name weight => sum + weight * other.getD name 0) 0
  product one other / (product one one * product other other).sqrt

/-- The block's tactics from the one at `range` on. -/
def tacticsFrom (proof : Syntax) (range : Syntax.Range) : Array Syntax :=
  let rest (stx : Syntax) := if !stx.isOfKind ``Parser.Tactic.tacticSeq then #[]
    else ((itemsOf stx).toList.dropWhile (·.getRange? != some range)).toArray
  (proof.find? fun stx => !(rest stx).isEmpty).elim #[] rest

/-- Runs the proof as far as it goes, with `count` of the statement's binders introduced. -/
def stepsWith (sibling : Sibling) (statement : Expr) (count : Nat) :
    TermElabM (Array WrittenStep) := withoutModifyingState <| withEnableInfoTree true do
  discard getResetInfoTrees
  let (_, goal) ← (← mkFreshExprSyntheticOpaqueMVar statement).mvarId!.introNP count
  let tactics ← `(tactic| exact $(⟨sibling.proof⟩))
  discard <| within 2000 <| withSaveInfoContext <| Term.withoutErrToSorry <|
    discard <| Tactic.run goal (Tactic.withoutRecover (Tactic.evalTactic tactics))
  return stepsOf sibling.proof (← getResetInfoTrees)

def statesOf (sibling : Sibling) : TermElabM (Array Remembered) := withLCtx {} {} do
  unless (sibling.proof.find? (·.isOfKind ``Parser.Tactic.tacticSeq)).isSome do return #[]
  let { type, levelParams, .. } ← getConstVal sibling.name
  let home := (privateToUserName sibling.name).getPrefix
  let atHome (context : Core.Context) := { context with currNamespace := home }
  withTheReader Core.Context atHome <| Term.withLevelNames levelParams do
    -- The statement does not say which of its binders stood after the colon.
    let mut steps := #[]
    let oneStepMayBeAll :=
      !sibling.proof.isOfKind ``Parser.Term.byTactic || (leavesOf sibling.proof).size ≤ 1
    for left in [:min 4 (getIntrosSize type) + 1] do
      let found ← stepsWith sibling type (getIntrosSize type - left)
      if found.size > steps.size then steps := found
      if steps.size > (if oneStepMayBeAll then 0 else 1) then break
    (steps.take 24).filterMapM fun step => withMCtx step.info.mctxBefore do
      let goal := step.info.goalsBefore.head!
      goal.withContext do
        let (target, locals) := (← instantiateMVars (← goal.getType), ← currentLocals)
        let all := (← getLCtx).getFVars
        let statement ← instantiateMVars (← mkForallFVars all target (usedLetOnly := false))
        if statement.hasMVar then return none
        let symbols ← symbolsOf target.cleanupAnnotations ((locals.filter (·.isProof)).map (·.type))
        let pieces := (tacticsFrom sibling.proof step.range).flatMap sibling.piecesOf
        return some { statement, symbols, pieces, sibling }

def offersFrom (site : Site) (states : Array Remembered) : TermElabM (Array Offer) := do
  let symbols ← symbolsOf site.target (site.hypotheses.map (·.type))
  let weighed := states.map fun state =>
    (likeness symbols state.symbols ^ (3 : Float) * state.sibling.weight ^ (0.15 : Float), state)
  return ((weighed.qsort (·.1 > ·.1)).take offeredCount).flatMap fun (weight, state) =>
    let offer (pieces : Array Piece) (isBold : Bool) (weight : Float) : Offer := ⟨do
      let dictionary ← Dictionary.new site state.statement state.sibling.analogues
      replay site pieces (if isBold then dictionary.bolder else dictionary), weight⟩
    #[offer state.pieces false weight, offer state.pieces true (weight / 3)]
      ++ if state.pieces.size > 1 then #[offer (state.pieces.take 1) false (weight / 2)] else #[]

/-- Draws on the proofs of the theorems that are like `goal`, or like any goal that follows it. -/
public def recalling (goal : MVarId) : TermElabM (Array Move) := do
  let first : Place := { goal, state := ← saveState }
  let (states, read) := (← IO.mkRef #[], ← IO.mkRef NameSet.empty)
  let remember (sibling : Sibling) : TermElabM Unit := do
    let isRead ← read.modifyGet fun read => (read.contains sibling.name, read.insert sibling.name)
    if isRead then return
    let found := (← within 0 (statesOf sibling)).getD #[]
    states.modify (· ++ found)
  let begin ← once () <| withoutModifyingState <| first.run fun goal => do
    (← siblingsOf (← Site.new goal [] (pure #[])) siblingCount).forM remember
  return #[
    { name := "recall", offers := fun site => do
        begin
        withCurrHeartbeats (offersFrom site (← states.get)) },
    { name := "analogy later", offers := fun site => do
        if site.path.isEmpty || site.target.hasExprMVar then return #[]
        let siblings ← siblingsOf site laterSiblingCount
        (siblings.take 2).forM remember
        return siblings.flatMap (·.replays site) }]

end Daps.Prove
