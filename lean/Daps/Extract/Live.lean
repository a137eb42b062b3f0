module

public import Lean.Meta.Basic
import Lean.DeclarationRange
import Lean.DocString.Extension
import Lean.Linter.Deprecated
import Lean.Meta.Instances
import Lean.Meta.Tactic.Util
import Lean.Meta.Tactic.Simp.Attr
import Lean.OriginalConstKind
import Daps.Extract.Declared
import Daps.Extract.Lemma

/-! Describes what only the running Lean knows: the goal, and the lemmas of the open file. -/

namespace Daps.Extract
open Lean Meta

def symbolsOf (env : Environment) (terms : Array Expr) : Symbols :=
  (constantsIn terms).foldl (init := {}) fun symbols name =>
    symbols.insert name do
      guard !(wasOriginallyTheorem env name)
      return .new name (signatureOf (← env.findConstVal? name).type)

/-- A goal as the statement that has its hypotheses as binders. -/
def statementOf (goal : MVarId) : MetaM Expr := goal.withContext do
  let locals := (← getLCtx).foldl (init := #[]) fun locals decl =>
    if decl.isImplementationDetail then locals else locals.push decl
  let variables := locals.map (·.toExpr)
  let mut statement := (← instantiateMVars (← goal.getType)).abstract variables
  for decl in locals.reverse, offset in [:locals.size] do
    let close (term : Expr) : MetaM Expr :=
      return (← instantiateMVars term).abstractRange (locals.size - offset - 1) variables
    let type ← close decl.type
    statement ← match decl.value? with
      | some value => pure (.letE decl.userName type (← close value) statement false)
      | none => pure (.forallE decl.userName type statement decl.binderInfo)
  return statement

/-- Describes a goal with its hypotheses. -/
public def describeGoal (goal : MVarId) : MetaM ByteArray := do
  let statement ← statementOf goal
  return describeTerm (symbolsOf ((← getEnv).setExporting false) #[statement]) statement

/-- A described lemma or definition of the open file. -/
public structure FileLemma where
  /-- Its record, encoded. -/
  record : ByteArray
  /-- Eight bytes that identify the record by its content. -/
  key : ByteArray
  private source : Task ConstantInfo
  private flags : Nat
  private hasProof : Bool

/-- The open file's lemmas at one point of it. -/
public structure FileLemmas where
  /-- The keys of all, in source order. -/
  keys : ByteArray := .empty
  /-- All of them. -/
  all : Array FileLemma := #[]
  /-- Those that this process had not described before. -/
  fresh : Array FileLemma := #[]

/-- The last description under each name. It counts only for the very declaration it was made of. -/
initialize described : IO.Ref (NameMap FileLemma) ← IO.mkRef {}

structure Pending where
  info : AsyncConstantInfo
  flags : Nat
  hasProof : Bool

def ownModule (env : Environment) : OwnModule where
  find? name := if env.isImportedConst name then none else env.find? name (skipRealize := true)
  hasRange name := (declRangeExt.find? env name (asyncMode := .local)).isSome
  isDefinition name :=
    (getOriginalConstKind? env name).any (!isLemmaKind ·)

/-- The `nameId`s of all constants in a goal, those in implicit arguments included. -/
public def describeConstants (goal : MVarId) : MetaM ByteArray :=
  return (describeUses (ownModule ((← getEnv).setExporting false)) (← statementOf goal) {}).2

/-- In `BaseIO` so that the waiting stays out of any later `Ref.modify`, where it would deadlock. -/
def describeAll (env : Environment) (pending : Array Pending) : BaseIO (Array FileLemma) := do
  if pending.isEmpty then return #[]
  let own := ownModule env
  -- Statements and proofs cost about the same, and a newly opened file has many of both.
  let statements ← BaseIO.asTask (prio := .dedicated) do
    let terms ← pending.mapM fun { info, hasProof, .. } => do
      if isLemmaKind info.kind then return (← IO.wait info.sig).type
      unless hasProof do return mkSort 0
      return (own.contents? (← IO.wait info.constInfo)).getD (mkSort 0)
    let symbols := symbolsOf env terms
    return pending.zipWith (bs := terms) fun todo term =>
      if isLemmaKind todo.info.kind then describeTerm symbols term else describeBody symbols term
  let mut ids : IdCache := {}
  let mut proofs := #[]
  for { info, hasProof, .. } in pending do
    let mut uses := ByteArray.empty
    let mut docstring := ""
    if hasProof then
      if let some value := own.contents? (← IO.wait info.constInfo) then
        (ids, uses) := describeUses own value ids
      docstring := (docStringExt.find? env info.name).getD ""
    proofs := proofs.push (uses, docstring)
  let mut lemmas := #[]
  for { info, flags, hasProof } in pending, statement in ← IO.wait statements,
      (uses, docstring) in proofs do
    let record := (lemmaRecord info.name flags info.kind statement uses docstring).encode
    let key := Wire.pushUInt64 .empty record.hash
    lemmas := lemmas.push { record, key, source := info.constInfo, flags, hasProof }
  return lemmas

/-- The last complete description. All queries within one proof can share it. -/
initialize latest : IO.Ref (Option (Environment × FileLemmas)) ← IO.mkRef none

def haveSameAttributes (one other : Environment) : Bool :=
  unsafe ptrEq (simpExtension.getState one) (simpExtension.getState other)
    && ptrEq (instanceExtension.getState one) (instanceExtension.getState other)
    && ptrEq (Linter.deprecatedAttr.ext.getState one).2
      (Linter.deprecatedAttr.ext.getState other).2

/--
Describes what the open file has declared so far. With `waitForProofs` it blocks until
their proofs are done; without, a running proof counts as empty until a later call.
-/
public def describeFile (waitForProofs : Bool) : CoreM FileLemmas := do
  let env := (← getEnv).setExporting false
  if let some (earlier, file) ← latest.get then
    if declareTheSame earlier env && haveSameAttributes earlier env then return file
  let own := ownModule env
  let simpLemmas ← getSimpTheorems
  let known ← described.get
  let mut slots : Array (Option FileLemma) := #[]
  let mut pending : Array Pending := #[]
  for info in declaredSoFar env do
    let previous? := (known.find? info.name).filter fun (previous : FileLemma) =>
      unsafe ptrEq previous.source info.constInfo
    if previous?.isNone && !own.isCitable info.name info.kind then continue
    let flags := Attributes.toFlags {
      isSimp := simpLemmas.isLemma (.decl info.name)
      isDeprecated := Linter.isDeprecated env info.name
      isInstance := isInstanceCore env info.name }
    let hasProof := waitForProofs || (← IO.hasFinished info.constInfo)
    let current? := previous?.filter fun (previous : FileLemma) =>
      previous.flags == flags && previous.hasProof == hasProof
    slots := slots.push current?
    if current?.isNone then pending := pending.push { info, flags, hasProof }
  let fresh ← describeAll env pending
  described.modify fun known =>
    (pending.zip fresh).foldl (fun known (todo, done) => known.insert todo.info.name done) known
  let mut file : FileLemmas := { fresh }
  let mut next := 0
  for slot in slots do
    let some current := slot <|> fresh[next]? | continue
    if slot.isNone then next := next + 1
    file := { file with keys := file.keys ++ current.key, all := file.all.push current }
  if file.all.all (·.hasProof) then latest.set (env, { file with fresh := #[] })
  return file

end Daps.Extract
