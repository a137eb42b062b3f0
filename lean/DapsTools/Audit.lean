module

public meta import DapsTools.Task
meta import Lean.DeclarationRange
meta import Lean.Meta.Sorry
meta import Lean.Util.CollectAxioms
meta import Lean.Util.ForEachExprWhere

/-!
Finds the constants of a project that rest on `sorry` or on an axiom that is not allowed.

The file imports only the project's dependencies. Its own modules are read one by one, since two of
them may declare the same name, as any two programs do.
-/

meta section

namespace Daps
open Lean

structure AuditModule where
  /-- Its `.olean` files. -/
  parts : Array String
  /-- The places of its imports in the task, all before its own. -/
  imports : Array Nat
  deriving FromJson

structure AuditTask where
  modules : Array AuditModule
  allowed : Array String
  deriving FromJson

structure AuditState where
  /-- For each name, the project's modules that declare it, and whether it is suspect there. -/
  declared : Std.HashMap Name (List (Nat × Bool)) := {}
  /-- The axioms of the dependencies' constants that are not allowed. -/
  outside : Std.HashMap Name (Array Name) := {}

abbrev AuditM := ReaderT NameSet (StateRefT AuditState CoreM)

/-- What a constant takes from other modules. -/
structure Suspicion where
  /-- Suspect constants of the project, with their modules. -/
  own : Array (Nat × Name) := #[]
  /-- Constants of the dependencies, with their axioms. -/
  outside : Array (Name × Array Name) := #[]
  deriving Inhabited

def Suspicion.note (found : Suspicion) (visible : Nat) (name : Name) : AuditM Suspicion := do
  let state ← get
  if let some (module, isSuspect) := (state.declared.getD name []).find? (visible.testBit ·.1) then
    return if isSuspect then { found with own := found.own.push (module, name) } else found
  let axioms ← state.outside[name]?.getDM do
    let (env, allowed) := (← getEnv, ← read)
    unless env.contains name do throwError "`{name}` is declared nowhere. Run `lake build`"
    -- The compiler's own unsafe axioms cannot reach a theorem.
    let axioms := (← collectAxioms name).filter fun name =>
      !allowed.contains name && !(env.find? name).any (·.isUnsafe)
    modify fun state => { state with outside := state.outside.insert name axioms }
    return axioms
  if axioms.isEmpty then return found
  return { found with outside := found.outside.push (name, axioms) }

def usedBy (info : ConstantInfo) : Array Name :=
  let inValue := match info with
    | .inductInfo { ctors, .. } => ctors.toArray
    | _ => (info.value? (allowOpaque := true)).elim #[] (·.getUsedConstants)
  info.type.getUsedConstants ++ inValue

/-- The line and column of each `sorry` that the constant has itself. -/
def sorriesIn (info : ConstantInfo) : IO (Array (Nat × Nat)) := do
  let found ← IO.mkRef #[]
  for term in info.type :: (info.value? (allowOpaque := true)).toList do
    term.forEachWhere (·.isAppOfArity ``sorryAx 3) fun gap => do
      if let some { module? := some { range := { pos, .. }, .. } } := Meta.isLabeledSorry? gap then
        found.modify (·.push (pos.line, pos.column))
  found.get

/-- The declaration that someone wrote, of which the constant is a part or a by-product. -/
def ownerOf (ranges : NameMap DeclarationRanges) (name : Name) :
    Option (Name × DeclarationRanges) :=
  let prefixes := (List.range (name.getNumParts + 1)).map (Nat.repeat Name.getPrefix · name)
  prefixes.foldl (init := none) fun found prefixName =>
    match found, [prefixName, privateToUserName prefixName].findSome? fun candidate =>
      (ranges.find? candidate).map (candidate, ·) with
    | some (_, inner), some outer =>
      let { pos, endPos, .. } := outer.2.range
      if !inner.range.pos.lt pos && !endPos.lt inner.range.endPos then outer else found
    | _, outer? => found <|> outer?

/-- The entries of an environment extension, which must be names with an `α` each. -/
unsafe def entriesOf (α : Type) (data : ModuleData) (extension : Name) : NameMap α :=
  let entries := (data.entries.find? (privateToUserName ·.1 == extension)).elim #[] (·.2)
  (unsafeCast entries : Array (Name × α)).foldl (fun map (name, value) => map.insert name value) {}

/--
The suspect constants of a module, which sees the modules whose bits are set in `visible`. Lean has
`recorded` the axioms of the exported ones, so most proofs need not be read.
-/
def auditModule (place visible : Nat) (constants : Array ConstantInfo)
    (ranges : NameMap DeclarationRanges) (recorded : NameMap (Array Name)) :
    AuditM (Array Json) := do
  let allowed ← read
  let isClean (name : Name) := (recorded.find? name).any (·.all allowed.contains)
  let numbers : Std.HashMap Name Nat := .ofArray (constants.mapIdx fun at_ info => (info.name, at_))
  let mut users := Array.replicate constants.size (#[] : Array Nat)
  let mut suspicions := Array.replicate constants.size ({} : Suspicion)
  -- A clean theorem's private `_proof` is read only if something suspect uses it.
  let mut isDue := constants.map fun info =>
    let (name, own) := (info.name, privateToUserName info.name)
    !isClean name && !(name.isStr && !recorded.contains name && isClean own.getPrefix
      && name.getString!.startsWith "_proof")
  let mut (due, pending) := ((Array.range constants.size).filter (isDue[·]!), #[])
  while !due.isEmpty do
    let (number, info) := (due.back!, constants[due.back!]!)
    due := due.pop
    let mut found : Suspicion := {}
    for name in usedBy info do
      let some used := numbers[name]? | found ← found.note visible name; continue
      users := users.modify used (·.push number)
      unless isDue[used]! || isClean name do (isDue, due) := (isDue.set! used true, due.push used)
    suspicions := suspicions.set! number found
    let isAxiom := info.isAxiom && !info.isUnsafe && !allowed.contains info.name
    if isAxiom || !found.own.isEmpty || !found.outside.isEmpty then pending := pending.push number
  let mut suspect := Array.replicate constants.size false
  while !pending.isEmpty do
    let number := pending.back!
    pending := pending.pop
    unless suspect[number]! do
      suspect := suspect.set! number true
      pending := pending ++ users[number]!
      for user in users[number]! do
        suspicions := suspicions.modify user fun found =>
          { found with own := found.own.push (place, constants[number]!.name) }
  modify fun state => { state with
    declared := (constants.zip suspect).foldl (init := state.declared) fun all (info, isSuspect) =>
      all.alter info.name fun known => (place, isSuspect) :: known.getD [] }
  (constants.zip (suspect.zip suspicions)).filterMapM fun (info, isSuspect, found) => do
    unless isSuspect do return none
    let owner? := ownerOf ranges info.name
    let places := owner?.map fun (_, { range, selectionRange }) =>
      #[range.pos.line, range.endPos.line, selectionRange.pos.line, selectionRange.pos.column]
    let sorries ← if found.outside.any (·.1 == ``sorryAx) then sorriesIn info else pure #[]
    return some <| json% {
      module: $place, name: $(info.name), is_axiom: $(info.isAxiom),
      owner: $(owner?.elim info.name (·.1)), places: $places,
      shown: $(privateToUserName (owner?.elim info.name (·.1))),
      own: $(found.own), outside: $(found.outside), sorries: $sorries }

/-- Answers an `AuditTask`. -/
elab "#daps_audit_task" : command => withTask AuditTask fun task => Elab.Command.liftCoreM do
  let audit : AuditM Json := do
    let mut (closures, suspects, theorems) := (#[], #[], 0)
    for module in task.modules, place in [:task.modules.size] do
      let some (data, _) := (← readModuleDataParts (module.parts.map (⟨·⟩))).back? | continue
      let visible := module.imports.foldl (· ||| closures[·]!) (1 <<< place)
      closures := closures.push visible
      let ranges := unsafe entriesOf DeclarationRanges data ``declRangeExt
      let recorded := unsafe entriesOf (Array Name) data `Lean.exportedAxiomsExt
      suspects := suspects ++ (← auditModule place visible data.constants ranges recorded)
      theorems := theorems + data.constants.countP fun info =>
        info.isTheorem && ranges.contains info.name
    return json% { suspects: $suspects, theorems: $theorems }
  audit.run (.ofArray (task.allowed.map (·.toName))) |>.run' {}

end Daps
