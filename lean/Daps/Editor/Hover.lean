module

public import Daps.Select.Details
public import Lean.Elab.Tactic.Basic
import Daps.Hammer.Run
import Lean.Server.Utils

/-! The Markdown that DAPS adds to a hover. -/

namespace Daps.Editor
open Lean Meta Elab

/-- How many premises a hover shows. -/
public def hoverCount : Nat := 8

def escaped (text : String) : String :=
  text.foldl (init := "") fun out c =>
    if "\\`*_[]<>&#|~$!".contains c then (out.push '\\').push c else out.push c

/-- One line of Markdown that shows `text` as it is, except that its code spans stay code. -/
def asText (text : String) : String :=
  let words := (text.split Char.isWhitespace).toStringList.filter (!·.isEmpty)
  let line := " ".intercalate words
  let parts := line.splitOn "`"
  if parts.length % 2 == 0 || line.contains "``" then escaped line
  else "`".intercalate <| parts.mapIdx fun index part =>
    if index % 2 == 0 then escaped part else part

/-- A docstring's first paragraph. -/
def summary (docstring : String) : String :=
  let first := (docstring.splitOn "\n\n").head!
  asText (if first.length ≤ 300 then first else s!"{first.take 300}…")

def entry (name note statement docstring : String) (uri? : Option String) (line? : Option Nat) :
    String :=
  let name := asText s!"`{name}`"
  let title := uri?.elim name (s!"[{name}](<{·}{line?.elim "" (s!"#L{·}")}>)")
  let fence := "```".pushn '`' (statement.toList.count '`')
  let code := if statement.isEmpty then "" else s!"\n{fence}lean\n{statement}\n{fence}"
  s!"{title} · {asText note}{code}{if docstring.isEmpty then "" else s!"\n{summary docstring}"}"

def premiseEntry (ownUri : String) (premise : Premise) : MetaM String := do
  let (module, line?) ← placeOf premise.name
  let uri? ← if module == (← getMainModule) then pure (some ownUri)
    else Server.documentUriFromModule? module
  return entry (← resolvingName premise.name) s!"{showScore premise.score}, {premise.why}"
    ((← printStatement premise.name).fmt.pretty 76) (← docstringOf premise.name) uri? line?

def unimportedEntry (found : Unimported) : IO String :=
  return entry found.name.toString s!"{showScore found.score}, needs `import {found.module}`"
    found.statement "" (← Server.documentUriFromModule? found.module) found.line

/-- The best of a ranking, and then any strong matches that are not imported. -/
public def hoverText (ranking : Ranking) (goal : MVarId) (ownUri : String) : TermElabM String := do
  -- The server works on this while Lean prints.
  let asking ← Hammer.spawn (← IO.CancelToken.new) (queryUnimported goal (waits := false))
  let premises ← (ranking.premises.take hoverCount).mapM (premiseEntry ownUri ·)
  let unimported ← ((← IO.wait asking).toOption.getD #[]).mapM (unimportedEntry ·)
  let part (heading : String) (entries : Array String) :=
    if entries.isEmpty then [] else heading :: entries.toList
  if let (#[], some progress) := (premises, ranking.progress?) then
    return s!"**No premises yet** ({progress})"
  let progress := ranking.progress?.elim "" (s!" ({·}; these come from what is ready)")
  return "\n\n".intercalate <|
    part "**Not imported**" unimported ++ part s!"**Premises, best first**{progress}" premises

end Daps.Editor
