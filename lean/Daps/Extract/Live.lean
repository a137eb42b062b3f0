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
  private name : Name
  private source : Task ConstantInfo
  private attributes : Attributes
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
  attributes : Attributes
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
  for { info, attributes, hasProof } in pending, statement in ← IO.wait statements,
      (uses, docstring) in proofs do
    let record :=
      (lemmaRecord info.name attributes.toFlags info.kind statement uses docstring).encode
    let key := Wire.pushUInt64 .empty record.hash
    lemmas := lemmas.push
      { record, key, name := info.name, source := info.constInfo, attributes, hasProof }
  return lemmas

/-- A description of the file, with what is needed to go on from any part of it. -/
structure Account where
  file : FileLemmas := {}
  /-- The place of each of the file's lemmas among its declarations. -/
  places : Array Nat := #[]
  /-- Declarations that were left out, and that a place in the source would bring in. -/
  unplaced : Array (Nat × Name) := #[]
  /-- How many declarations it covers. -/
  size : Nat := 0

def Account.take (account : Account) (size : Nat) : Account :=
  if account.size ≤ size then account else
  let places := account.places.popWhile (· ≥ size)
  let { keys, all, .. } := account.file
  { file := { keys := keys.extract 0 (8 * places.size), all := all.extract 0 places.size },
    unplaced := account.unplaced.popWhile (·.1 ≥ size), places, size }

/-- The last account in which all proofs were done. Most of it holds for the next query too. -/
initialize latest : IO.Ref (Option (Environment × Account)) ← IO.mkRef none

/-- Whether the lemmas, as described in `earlier`, still have their attributes. -/
def keepAttributes (earlier env : Environment) (lemmas : Array FileLemma) : Bool :=
  let same {α} (state : Environment → α) := unsafe ptrEq (state earlier) (state env)
  let simpLemmas := simpExtension.getState env
  (same (simpExtension.getState ·)
      || lemmas.all fun one => simpLemmas.isLemma (.decl one.name) == one.attributes.isSimp)
    && (same (instanceExtension.getState ·)
      || lemmas.all fun one => isInstanceCore env one.name == one.attributes.isInstance)
    && (same (Linter.deprecatedAttr.ext.getState · |>.2)
      || lemmas.all fun one => Linter.isDeprecated env one.name == one.attributes.isDeprecated)

/-- The part of the last account that holds in `env`. -/
def stillValid (env : Environment) : BaseIO Account := do
  let some (earlier, account) ← latest.get | return {}
  let account := account.take (sharedDeclarations earlier env)
  let placed? := account.unplaced.find? ((ownModule env).hasRange ·.2)
  let account := placed?.elim account (account.take ·.1)
  return if keepAttributes earlier env account.file.all then account else {}

/--
Describes what the open file has declared so far. With `waitForProofs` it blocks until
their proofs are done; without, a running proof counts as empty until a later call.
-/
public def describeFile (waitForProofs : Bool) : CoreM FileLemmas := do
  let env := (← getEnv).setExporting false
  let (own, simpLemmas, known) := (ownModule env, ← getSimpTheorems, ← described.get)
  let mut { file, places, unplaced, size } ← stillValid env
  let mut slots : Array (Option FileLemma) := #[]
  let mut pending : Array Pending := #[]
  let mut isComplete := true
  for info in declaredAfter env size do
    size := size + 1
    let previous? := (known.find? info.name).filter fun (previous : FileLemma) =>
      unsafe ptrEq previous.source info.constInfo
    if previous?.isNone && !own.isCitable info.name info.kind then
      unless (privateToUserName info.name).isInternalOrNum || own.hasRange info.name do
        unplaced := unplaced.push (size - 1, info.name)
      continue
    let attributes : Attributes := {
      isSimp := simpLemmas.isLemma (.decl info.name)
      isDeprecated := Linter.isDeprecated env info.name
      isInstance := isInstanceCore env info.name }
    let hasProof := waitForProofs || (← IO.hasFinished info.constInfo)
    let current? := previous?.filter fun (previous : FileLemma) =>
      previous.attributes.toFlags == attributes.toFlags && previous.hasProof == hasProof
    slots := slots.push current?
    places := places.push (size - 1)
    isComplete := isComplete && hasProof
    if current?.isNone then pending := pending.push { info, attributes, hasProof }
  let fresh ← describeAll env pending
  described.modify fun known => fresh.foldl (fun known one => known.insert one.name one) known
  let mut next := 0
  for slot in slots do
    let some current := slot <|> fresh[next]? | continue
    if slot.isNone then next := next + 1
    file := { keys := file.keys ++ current.key, all := file.all.push current }
  if isComplete then latest.set (some (env, { file, places, unplaced, size }))
  return { file with fresh }

end Daps.Extract
