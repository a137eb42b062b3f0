module

public meta import DapsTools.Task
public meta import Daps.Extract.Term
public meta import Lean.DocString
meta import Lean.PrettyPrinter
meta import Lean.Meta.Instances
meta import Lean.Meta.Match.MatcherInfo

/-! Writes modules' declarations and their typed dependencies for `daps graph`, a JSON line each. -/

meta section

namespace Daps
open Lean Meta Elab

structure GraphTask where
  modules : Array String
  output : String
  /-- Printing is most of the cost, and counting needs none. -/
  signatures : Bool
  edges : Bool
  deriving FromJson

/-- The kind of a declaration, in a word. -/
public def categoryOf (env : Environment) (info : ConstantInfo) : String :=
  if isInstanceCore env info.name then "instance" else
  match info with
  | .thmInfo _ => "theorem"
  | .axiomInfo _ => "axiom"
  | .defnInfo _ => "def"
  | .opaqueInfo _ => "opaque"
  | .quotInfo _ => "quot"
  | .ctorInfo _ => "constructor"
  | .recInfo _ => "recursor"
  | .inductInfo _ =>
    if isClass env info.name then "class"
    else if isStructure env info.name then "structure" else "inductive"

/-- The category of a written declaration, or `<category>_derived` for a by-product of one. -/
partial def subcategoryOf (info : ConstantInfo) : CoreM String := do
  let env ← getEnv
  let ranges? := declRangeExt.find? (level := .server) env info.name
  let isPart := info matches .ctorInfo _ | .recInfo _ || env.isProjectionFn info.name
  -- An attribute's declaration has the attribute for both ranges.
  let isWritten := !isPart && ranges?.any fun r => r.range != r.selectionRange
  if isWritten then return categoryOf env info
  let hasOwner := isPart || ranges?.isNone && !info.isTheorem
  let owner? := if hasOwner then env.find? info.name.getPrefix else none
  let owner ← owner?.elim (pure (categoryOf env info)) subcategoryOf
  return if owner.endsWith "_derived" then owner else owner ++ "_derived"

/-- Whether Lean made the constant for its own use. -/
public def couldSkip (env : Environment) (name : Name) : Bool :=
  (privateToUserName name).isInternalDetail || isAuxRecursor env name || isNoConfusion env name
    || isRecCore env name || isMatcherCore env name
    || name matches .str _ "inj" | .str _ "injEq" | .str _ "sizeOf_spec" | .str _ "noConfusionType"

/-- Adds the constants that a reader sees: those outside implicit and instance arguments. -/
partial def explicitConstants (env : Environment) (term : Expr) :
    StateM (NameSet × Std.HashSet Expr) Unit := do
  if term.isBVar || (← get).2.contains term then return
  modify fun (names, visited) => (names, visited.insert term)
  match term with
  | .const name _ => modify fun (names, visited) => (names.insert name, visited)
  | .app .. =>
    let head := term.getAppFn
    let signature := (head.constName? >>= env.findConstVal?).map (Extract.signatureOf ·.type)
    explicitConstants env head
    for argument in term.getAppArgs, position in [:term.getAppNumArgs] do
      unless signature.any (·.toNat.testBit (8 + position)) do explicitConstants env argument
  | .lam _ domain body info | .forallE _ domain body info =>
    if info.isExplicit then explicitConstants env domain
    explicitConstants env body
  | .letE _ type value body _ => #[type, value, body].forM (explicitConstants env)
  | .mdata _ inner | .proj _ _ inner => explicitConstants env inner
  | _ => return

/-- A dependency. -/
public structure Edge where
  /-- What is used. -/
  target : Name
  /-- Whether a reader sees it. -/
  explicit : Bool
  /-- Whether no auxiliary lemma stands between. -/
  direct : Bool

/-- A constant's own dependencies, and then those of the auxiliary lemmas among them. -/
public def edgesOf (env : Environment) (source : ConstantInfo) : Array Edge := Id.run do
  let mut edges : Array Edge := #[]
  let mut seen : NameSet := .insert {} source.name
  let mut pending := #[(source, true)]
  repeat
    let some (info, visible) := pending.back? | break
    pending := pending.pop
    let terms := #[info.type] ++ (info.value? (allowOpaque := true)).toArray
    let (_, explicit, _) := (terms.forM (explicitConstants env)).run ({}, {}) |>.run
    for target in info.getUsedConstantsAsSet do
      if seen.contains target && info.name != source.name || target == source.name then continue
      seen := seen.insert target
      let explicit := visible && explicit.contains target
      edges := edges.push { target, explicit, direct := info.name == source.name }
      if (privateToUserName target).isInternalDetail then
        if let some auxiliary := env.find? target then pending := pending.push (auxiliary, explicit)
  return edges

/-- A target's name, subcategory and `couldSkip`, ready to write. -/
abbrev Targets := NameMap (Json × Json × Json)

def describeNode (task : GraphTask) (module : String) (info : ConstantInfo) :
    StateRefT Targets MetaM Json := withCurrHeartbeats do
  let env ← getEnv
  let edges := if task.edges then edgesOf env info else #[]
  let targets ← edges.mapM fun { target, .. } => do
    if let some known := (← get).find? target then return known
    let described := (toJson target.toString, toJson (← subcategoryOf (← getConstInfo target)),
      toJson (couldSkip env target))
    modify (·.insert target described)
    return described
  let signature? ← if !task.signatures then pure none else
    withOptions (·.setBool `pp.fullNames true |>.setBool `pp.funBinderTypes true) do
      return some ((← ppExpr info.type).pretty 1000000)
  let ranges? ← findDeclarationRanges? info.name
  let places := ranges?.elim #[] fun { range, selectionRange } =>
    #[range.pos, range.endPos, selectionRange.pos].flatMap fun place => #[place.line, place.column]
  return json% {
    name: $(info.name.toString), module: $module, category: $(categoryOf env info),
    subcategory: $(← subcategoryOf info), places: $places, doc: $(← findDocString? env info.name),
    signature: $signature?, isProp: $(← isProp info.type), could_skip: $(couldSkip env info.name),
    targets: $(Json.arr (targets.map (·.1))), kinds: $(Json.arr (targets.map (·.2.1))),
    skippable: $(Json.arr (targets.map (·.2.2))), explicit: $(edges.map (·.explicit)),
    direct: $(edges.map (·.direct)) }

/-- Answers a `GraphTask`. This file must import its modules. -/
elab "#daps_graph_task" : command => withTask GraphTask fun task => Command.liftTermElabM do
  let env ← getEnv
  let output ← IO.FS.Handle.mk task.output .write
  let write : StateRefT Targets MetaM Unit := task.modules.forM fun module => do
    let some index := env.getModuleIdx? module.toName | throwError "{module} is not imported"
    for info in env.header.moduleData[index.toNat]!.constants do
      -- Several modules may each generate an equation lemma; the first has it.
      if env.getModuleIdxFor? info.name == some index then
        output.putStrLn (← describeNode task module info).compress
  write.run' {}
  output.flush
  return .null

end Daps
