module

public import Daps.Editor.Layout
import Lean.Elab.ParseImportsFast
import Lean.Parser.Module
import Lean.Util.Path

/-! Adds an import to the open file. -/

namespace Daps.Editor
open Lean

/--
Whether `module` imports the open file by way of its sources, which may be newer than the build that
the server knows. Only modules in the file's own folder of the search path can do that.
-/
def leadsBack (module : Name) : CoreM Bool := do
  let (env, sources) := (← getEnv, ← getSrcSearchPath)
  let isOwn (folder : System.FilePath) : IO Bool :=
    (modToFilePath folder env.mainModule "lean").pathExists
  let own ← sources.filterM (isOwn ·)
  let mut (pending, seen) := ([module], NameSet.ofArray env.header.moduleNames)
  repeat
    let next :: rest := pending | break
    pending := rest
    if next == env.mainModule then return true
    if seen.contains next then continue
    seen := seen.insert next
    for path in own.map (modToFilePath · next "lean") do
      if ← path.pathExists then
        let header ← parseImports' (← IO.FS.readFile path) path.toString
        pending := header.imports.toList.map (·.module) ++ pending
  return false

/-- The new line, after the last import, public if others are. None if it would make a cycle. -/
public def importEdit? (module : Name) : CoreM (Option Edit) := do
  if ← leadsBack module then return none
  let map ← getFileMap
  let (header, state, _) ← Parser.parseHeader (Parser.mkInputContext map.source "input")
  let isPublic := (← getEnv).header.isModule && (← getEnv).header.imports.any fun edge =>
    edge.isExported && edge.module != `Init
  let line := s!"{if isPublic then "public " else ""}import {module}"
  let some stop := header.raw.getTailPos?
    | return some { range := ⟨state.pos, state.pos⟩, text := s!"{line}\n\n" }
  -- A comment on the last import's line belongs to that import.
  let rest := (String.Pos.Raw.extract map.source stop state.pos).takeWhile (· != '\n')
  let stop := if rest.trimAscii.startsWith "--" then ⟨stop.byteIdx + rest.utf8ByteSize⟩ else stop
  return some { range := ⟨stop, stop⟩, text := s!"\n{line}" }

end Daps.Editor
