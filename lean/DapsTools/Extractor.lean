module

import Lean.DeclarationRange
import Lean.DocString.Extension
import Lean.Linter.Deprecated
import Lean.Meta.Instances
import Lean.Meta.Tactic.Simp.SimpTheorems
import Daps.Extract.Lemma

/-!
Describes compiled modules for the index. `daps.library.extractor` drives it over standard streams.

It reads one module's files and imports nothing, so a rebuilt module costs the same above all of
Mathlib as above `Init`. In return it must ask for the signatures of imported constants.
-/

namespace Daps.Extractor
open Lean Extract Wire

def readMessage? : IO (Option Value) := do
  let stdin ← IO.getStdin
  let header ← stdin.read 4
  if header.size < 4 then return none
  IO.ofExcept (Value.decode (← stdin.read (readBigEndian header 0 4).toUSize))

def writeMessage (message : Value) : IO Unit := do
  let stdout ← IO.getStdout
  let body := message.encode
  stdout.write (pushUInt32 .empty body.size.toUInt32 ++ body)
  stdout.flush

/-- The entries of an environment extension, which must be of type `α`. -/
unsafe def entries (α : Type) (data : ModuleData) (extension : Name) : Array α :=
  unsafeCast ((data.entries.find? (·.1 == extension)).elim #[] (·.2))

def unscoped {α} : ScopedEnvExtension.Entry α → α
  | .global entry | .scoped _ entry => entry

def toNameMap {α} (pairs : Array (Name × α)) : NameMap α :=
  pairs.foldl (fun map (name, value) => map.insert name value) {}

/-- The signature of a constant that is no theorem. Its spare bit marks axioms. -/
def signature? : ConstantInfo → Option UInt64
  | .thmInfo _ => none
  | .axiomInfo info => some (signatureOf info.type ||| 2)
  | info => some (signatureOf info.type)

/-- A module's imports, and the signatures that its importers will ask for. -/
def outline (data : ModuleData) : Value :=
  let signatures := data.constants.foldl (init := ByteArray.empty) fun out info =>
    match signature? info with
    | some signature => pushUInt64 (pushUInt64 out info.name.hash) signature
    | none => out
  let imports := data.imports.map fun i =>
    .array #[.str i.module.toString, .bool i.isExported, .bool i.importAll, .bool i.isMeta]
  .map #[("is_module", .bool data.isModule), ("imports", .array imports),
    ("signatures", .bin signatures)]

/-- What is kept from one module to the next. -/
structure State where
  /-- Files stay mapped, since mapping one a second time copies it. -/
  modules : Std.TreeMap String ModuleData := {}
  symbols : Symbols := {}
  ids : IdCache := {}

abbrev ExtractM := StateRefT State IO

/-- As for Lean, further parts count only for a `module`. They may be left from when it was one. -/
unsafe def load (parts : Array String) : ExtractM ModuleData := do
  if let some data := (← get).modules[parts[0]!]? then return data
  let mut (data, region) ← readModuleData parts[0]!
  let mut regions := #[]
  if data.isModule then
    for part in parts[1:] do
      regions := regions.push region
      (data, region) ← CompactedRegion.read (α := ModuleData) part regions
  modify fun state => { state with modules := state.modules.insert parts[0]! data }
  return data

/--
Learns the constants of `statements`. The driver answers all ones for a theorem. It is also told of
those that are known already, since the description depends on them too.
-/
def learnSymbols (own : OwnModule) (statements : Array Expr) : ExtractM Symbols := do
  let mut symbols ← modifyGet fun state => (state.symbols, { state with symbols := {} })
  let mut wanted := #[]
  let mut known := ByteArray.empty
  for name in constantsIn statements do
    if let some info := own.find? name then
      symbols := symbols.insert name ((signature? info).map (.new name))
    else if (symbols.find? name).isNone then
      wanted := wanted.push name
    else known := pushUInt64 known name.hash
  let question := wanted.foldl (fun out name => pushUInt64 out name.hash) .empty
  writeMessage (.array #[.bin question, .bin known])
  let answers := ((← readMessage?).getD .nil).asBytes
  for name in wanted, index in [:wanted.size] do
    let signature := readBigEndian answers (8 * index) 8
    symbols := symbols.insert name (if signature + 1 == 0 then none else some (.new name signature))
  modify ({ · with symbols })
  return symbols

/-- The range of a declaration, or of the nearest that it is named after. -/
def findRange? (ranges : NameMap DeclarationRanges) : Name → Option DeclarationRanges
  | name@(.str parent _) => ranges.find? name <|> findRange? ranges parent
  | _ => none

def pushPosition (out : ByteArray) (position : Position) : ByteArray :=
  pushUInt64 out (position.line.toUInt64 <<< 32 ||| position.column.toUInt64)

/--
Each declaration's record, the constants in its statement, its place in the source, and whether
someone wrote its proof there. `detail` is "all", "names" or "lemma names".
-/
unsafe def describe (data : ModuleData) (detail : String) : ExtractM Value := do
  let constants := toNameMap (data.constNames.zip data.constants)
  let ranges := toNameMap (entries (Name × DeclarationRanges) data ``declRangeExt)
  let docstrings := toNameMap (entries (Name × String) data ``docStringExt)
  let deprecated :=
    toNameMap (entries (Name × Linter.DeprecationEntry) data ``Linter.deprecatedAttr)
  let instances : NameSet := .ofArray <|
    (entries (ScopedEnvExtension.Entry Meta.InstanceEntry) data ``Meta.instanceExtension).filterMap
      (unscoped · |>.globalName?)
  let simpLemmas : NameSet := .ofArray <|
    (entries (ScopedEnvExtension.Entry Meta.SimpEntry) data `Lean.Meta.simpExtension).filterMap
      fun entry => match unscoped entry with
      | .thm { origin := .decl name .., .. } => some name
      | _ => none
  let own : OwnModule := { find? := constants.find?, hasRange := ranges.contains }
  let (withTerms, withDefinitions, nothing) := (detail == "all", detail != "lemma names", mkSort 0)
  let declared := data.constants.filterMap fun info =>
    let kind := ConstantKind.ofConstantInfo info
    let isLemma := isLemmaKind kind
    if !(isLemma || withDefinitions) || !own.isCitable info.name kind then none
    else if !withTerms then some (info, kind, none, nothing)
    else
      let contents? := own.contents? info
      some (info, kind, contents?, if isLemma then info.type else contents?.getD nothing)
  let symbols ← learnSymbols own (declared.map (·.2.2.2))
  let mut ids ← modifyGet fun state => (state.ids, { state with ids := {} })
  let mut out := #[]
  for (info, kind, contents?, term) in declared do
    let name := info.name
    let mut uses := ByteArray.empty
    if let some contents := contents? then
      (ids, uses) := describeUses own contents ids
    let flags := Attributes.toFlags {
      isSimp := simpLemmas.contains name
      isDeprecated := deprecated.contains name
      isInstance := instances.contains name }
    let statement :=
      if isLemmaKind kind then describeTerm symbols term else describeBody symbols term
    let record := lemmaRecord name flags kind statement uses ((docstrings.find? name).getD "")
    let mut place := ByteArray.empty
    let mut stated := ByteArray.empty
    if let some { range, selectionRange } := findRange? ranges name then
      -- An attribute's lemma has the attribute for both ranges; an alias has no proof of its own.
      let isWritten := kind == .thm && ranges.contains name && range.pos != selectionRange.pos
        && range.endPos != selectionRange.endPos && !contents?.all (·.isConst)
      place := (pushPosition (pushPosition place range.pos) range.endPos).push isWritten.toUInt8
      if isWritten then (ids, stated) := describeUses own term ids
    out := out.push (.array #[record, .bin stated, .bin place])
  modify ({ · with ids })
  return .array out

/-- Answers requests until standard input closes. -/
public unsafe def main : IO Unit := StateRefT'.run' (s := ({} : State)) do
  while true do
    let some request ← readMessage? | break
    if (request.field "forget").isTrue then modify ({ · with symbols := {} })
    let data ← load ((request.field "parts").asArray.map (·.asString))
    if let .str detail := request.field "describe" then writeMessage (← describe data detail)
    else writeMessage (outline data)

end Daps.Extractor
