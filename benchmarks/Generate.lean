import Lean

/-!
Writes the compiled modules of `generate.py`. It takes a folder and a number of theorems. It reads
the modules to copy, each after its imports, and prints those that it writes.
-/

open Lean

/-- A theorem, with what its proof mentions. -/
structure Original where
  theorem_ : TheoremVal
  /-- Mentions that each copy keeps. -/
  kept : Expr
  /-- Theorems whose own copies it cites. -/
  moved : Array Name

def save (folder : System.FilePath) (module : Name) (imports : Array Name)
    (constants : Array ConstantInfo) : IO Unit := do
  let path := modToFilePath folder module "olean"
  path.parent.forM IO.FS.createDirAll
  saveModuleData path module {
    isModule := false, imports := imports.map ({ module := · }), constants,
    constNames := constants.map (·.name), extraConstNames := #[], entries := #[] }
  IO.println module

def read (module : Name) : IO ModuleData := do
  let olean ← findOLean module
  let parts ← #[olean, olean.addExtension "server", olean.addExtension "private"].filterM
    (·.pathExists)
  return (← readModuleDataParts parts).back?.elim default (·.1)

def main (arguments : List String) : IO Unit := do
  let [folder, wanted] := arguments | throw (.userError "give a folder and a number")
  let modules := (← (← IO.getStdin).lines).map String.toName
  initSearchPath (← findSysroot)
  let mut copied : NameHashSet := {}
  let mut sources : Array (Name × Array Original) := #[]
  for module in modules do
    let data ← read module
    let theorems := data.constants.filterMap fun
      | .thmInfo info =>
        if info.name.isInternalDetail || copied.contains info.name then none else some info
      | _ => none
    copied := theorems.foldl (·.insert ·.name) copied
    let originals := theorems.map fun info =>
      -- Half of the citations stay, so that the real lemmas gain users as the library grows.
      let (moved, kept) := info.value.getUsedConstants.partition fun name =>
        copied.contains name && name.hash % 2 == 0
      ⟨info, kept.foldl (fun proof name => .app proof (mkConst name)) (mkSort 0), moved⟩
    sources := sources.push (module, originals)
  if copied.isEmpty then throw (.userError "the project has no theorems")
  let mut left := wanted.toNat!
  -- Linux maps 65,530 files into a process at most, so a large library needs larger modules.
  let joined := 1 + left / 1000000
  let mut written := #[]
  let mut round := 0
  while left > 0 do
    round := round + 1
    let space := Name.str `Generated s!"Copy{round}"
    let mut below : Array Name := #[]
    let mut constants := #[]
    for (module, originals) in sources, index in [1:sources.size + 1] do
      if left == 0 then break
      let marker := space ++ module ++ `Holds
      let definition := ConstantInfo.defnInfo {
        name := marker, levelParams := [], type := mkSort 0, value := mkConst ``True,
        hints := .opaque, safety := .safe }
      let copies := originals.map fun { theorem_, kept, moved } => ConstantInfo.thmInfo {
        name := space ++ theorem_.name, levelParams := theorem_.levelParams,
        type := .forallE `holds (mkConst marker) theorem_.type .default,
        value := moved.foldl (fun proof name => .app proof (mkConst (space ++ name))) kept }
      left := left - copies.size
      (below, constants) := (below.push module, constants ++ copies.push definition)
      if index % joined == 0 || index == sources.size || left == 0 then
        save folder (space ++ module) below constants
        (below, constants, written) := (#[space ++ module], #[], written.push (space ++ module))
  save folder `Generated (written ++ sources.map (·.1)) #[]
