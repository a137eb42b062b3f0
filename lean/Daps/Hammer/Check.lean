module

public import Daps.Hammer.Script
import Daps.Hammer.Run
import Lean.AddDecl
import Lean.Linter.Deprecated
import Lean.Meta.Closure
import Lean.Util.CollectAxioms
import Lean.Util.CollectLevelMVars

/-! Lean decides: the exact text runs again where it would be pasted, and the kernel checks it. -/

public section

namespace Daps.Hammer
open Lean Meta Elab

/-- A proof that the kernel has accepted. -/
structure Checked where
  /-- Its text. -/
  text : String
  /-- The state that it leaves. -/
  state : Term.SavedState
  /-- Lemmas that it would better do without, each with the reason. -/
  doubts : Array (Name × String)
  /-- The axioms that it rests on, besides the standard three and `sorry`. -/
  axioms : Array Name
  /-- Whether it rests on `sorry` in any way, be it through what the goal mentions. -/
  isUnfinished : Bool
  /-- All constants in it. -/
  used : NameSet

private def isOurs (module : Name) : Bool := [`Daps, `DapsTools].contains module.getRoot

private partial def reach (env : Environment) (imports : Array Import) (seen : NameSet) : NameSet :=
  imports.foldl (init := seen) fun seen { module, .. } =>
    if seen.contains module then seen else
    let data? := (env.getModuleIdx? module).bind (env.header.moduleData[·.toNat]?)
    let next := data?.elim #[] (·.imports)
    reach env (next.filter (·.isExported || !env.header.isModule)) (seen.insert module)

private initialize ownImports : IO.Ref (Option NameSet) ← IO.mkRef none

/-- The constant's module, if the file sees that only through `import Daps`. -/
private def borrowedFrom? (name : Name) : CoreM (Option Name) := do
  let env ← getEnv
  let some index := env.getModuleIdxFor? name | return none
  let module := env.header.modules[index.toNat]!.module
  unless [`Lean, `Std].contains module.getRoot || isOurs module do return none
  let own : NameSet := match ← ownImports.get with
    | some own => own
    | none => reach env (env.header.imports.filter (!isOurs ·.module)) {}
  ownImports.set own
  return if own.contains module then none else module

private def doubtAbout (hasSorry : Bool) (name : Name) : CoreM (Option (Name × String)) := do
  if Linter.isDeprecated (← getEnv) name then return (name, "is deprecated")
  if hasSorry then
    if (← collectAxioms name).contains ``sorryAx then return (name, "rests on `sorry`")
  return (← borrowedFrom? name).map fun module => (name, s!"needs `import {module}` without DAPS")

/-- Whether `term` has a `sorry` that `statement` has not. Lean gives each its own label. -/
private def addsSorry (statement term : Expr) : Bool :=
  let isStated (gap : Expr) := Option.isSome <| statement.find? fun stated =>
    stated == gap || gap.isAppOfArity ``sorryAx 3 && stated.isAppOfArity ``sorryAx 3
      && stated.appArg! == gap.appArg!
  term.hasSorry && Expr.hasSorry (term.replace fun part =>
    if part.isAppOf ``sorryAx && part.getAppNumArgs ≥ 2 && isStated part then mkSort 0 else none)

/-- A user may well call a theorem `eq_1`, but hardly under another constant's name. -/
private def isByProduct (name : Name) : CoreM Bool :=
  return (privateToUserName name).isInternal || (privateToUserName name).isInternalDetail
    && (← getEnv).contains name.getPrefix

/-- Runs `text` on the first of `goals`. It must close that one, and leave the others alone. -/
def check (text : String) (goals : List MVarId) (allowsDeprecated := false)
    (barred : NameSet := {}) : TermElabM Checked := do
  let goal :: others := goals | throwError "no goals"
  goal.withContext <| withOptions (Elab.async.set · false) do
    let earlier ← getEnv
    let locals := (← getLCtx).foldl (init := #[]) fun types decl =>
      if decl.isImplementationDetail then types else types.push decl.type ++ decl.value?.toArray
    let statement ← instantiateMVars (mkAppN (← goal.getType) locals)
    let tactics ← parseOrFail Parser.Tactic.tacticSeq.fn text
    let (unknowns, shared) := ((← getMCtx).mvarCounter, ← getMVars statement)
    let remaining ← runTactics tactics goals
    let isDisturbed ← others.anyM fun other => return (← other.isAssigned) && !shared.contains other
    if isDisturbed then throwError "it works on another goal"
    if let left@(_ :: _) := remaining.filter (!others.contains ·) then
      throwError "unsolved goals\n{goalsToMessageData left}"
    let (proof, state) := (← instantiateMVars (.mvar goal), ← saveState)
    if ← (← getMVars proof).anyM fun hole => return (← hole.getDecl).index ≥ unknowns then
      throwError "it has a hole, or a `let rec`"
    if proof.hasLevelMVar && !statement.hasLevelMVar then throwError "it has an unknown universe"
    if (← getLCtx).any fun decl => decl.isAuxDecl && proof.containsFVar decl.fvarId then
      throwError "it uses the theorem itself. Recursion cannot be checked here: use `induction`"
    let used ← constantsThrough earlier proof
    if let some name := barred.toList.find? used.contains then
      throwError "it uses `{name}`, which is the theorem itself"
    if used.contains ``sorryAx then
      let env ← getEnv
      let auxiliary := (used.toList.filter (!earlier.contains ·)).filterMap fun name =>
        (env.find? name).bind (·.value? (allowOpaque := true))
      if (proof :: auxiliary).any (addsSorry statement) then throwError "it has a `sorry`"
    let closed ← Closure.mkValueTypeClosure (← goal.getType) proof (zetaDelta := true)
    let name ← mkAuxDeclName `_checked
    addDecl <| .opaqueDecl {
      name, levelParams := closed.levelParams.toList, type := closed.type, value := closed.value
      isUnsafe := false }
    let axioms ← collectAxioms name
    if axioms.any (!earlier.contains ·) then throwError "it adds an axiom"
    let stated := statement.getUsedConstantsAsSet
    let lemmas ← used.toArray.filterM fun name =>
      return earlier.contains name && !stated.contains name && !(← isByProduct name)
    if !allowsDeprecated && lemmas.any (Linter.isDeprecated earlier) then
      throwError "it uses a deprecated name"
    let doubts ← lemmas.filterMapM (doubtAbout (axioms.contains ``sorryAx) ·)
    let standard := [``propext, ``Classical.choice, ``Quot.sound, ``sorryAx]
    return {
      text, state, doubts, used, axioms := axioms.filter (!standard.contains ·)
      isUnfinished := axioms.contains ``sorryAx }

end Daps.Hammer
