import Lean

/-! Prints theorems for `leanhammer.py`, which puts the imports above and `#print_all` below. -/

open Lean Meta

def inNamespace {α} (space : Name) : MetaM α → MetaM α :=
  withTheReader Core.Context ({ · with currNamespace := space, openDecls := [] })

def withoutNotation {α} (action : MetaM α) : MetaM α := inNamespace .anonymous <|
  withOptions (fun options => (options.set `pp.notation false).set `pp.fullNames true) action

/-- A statement as a goal: as LeanHammer prints it, and as an editor does in its namespace. -/
def printGoal (name : Name) : MetaM Json := withoutModifyingEnv do
  let (_, goal) ← (← mkFreshExprMVar (← getConstVal name).type).mvarId!.introNP
    (← getConstVal name).type.getForallBinderNames.length
  let space := (privateToUserName name).getPrefix
  let plain := (← withoutNotation (ppGoal goal)).pretty
  let mut outer := Name.anonymous
  for part in space.components do
    outer := outer ++ part
    activateScoped outer
  let shown ← inNamespace space (ppGoal goal)
  return json% { plain: $plain, shown: $(shown.pretty) }

def printDeclaration (name : Name) : MetaM Json := withoutNotation do
  let keyword := if (← getConstInfo name) matches .thmInfo _ then "theorem" else "def"
  let documentation := (← findSimpleDocString? (← getEnv) name).elim "" (s!"/-- {·} -/\n")
  return s!"{documentation}{keyword} {(← PrettyPrinter.ppSignature name).fmt.pretty 1000000}"

elab "#print_all" path:str : command => do
  let task ← ofExcept (Json.parse (← IO.FS.readFile path.getString))
  let printAll (key : String) (print : Name → MetaM Json) := do
    let names ← ofExcept (task.getObjValAs? (Array String) key)
    Json.mkObj <$> names.toList.mapM fun name =>
      return (name, ← Elab.Command.liftTermElabM (print name.toName))
  let result := Json.mkObj
    [("goals", ← printAll "goals" printGoal),
      ("declarations", ← printAll "declarations" printDeclaration)]
  IO.FS.writeFile path.getString result.compress
