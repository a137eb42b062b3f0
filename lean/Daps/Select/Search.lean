module

public meta import Daps.Select.Tactic
public meta import Lean.Elab.Command

/-! The `#daps_search` command. -/

meta section

namespace Daps
open Lean Meta Elab

/-- One hit, with the first paragraph of its docstring. -/
def showHit (hit : Premise) : MessageData := .ofLazyM do
  let paragraph := ((← docstringOf hit.name).splitOn "\n\n").head!.replace "\n" " "
  return if paragraph.isEmpty then showPremise hit else m!"{showPremise hit}\n    {paragraph}"

/-- The option of `#daps_search` that finds what a proof will need. -/
public syntax forPremises := atomic(" +" noWs &"premises")

/--
`#daps_search "words"` finds theorems and definitions from English, LaTeX, notation or part of a
name. It searches the imports and what stands above in this file, saved or not.

* `#daps_search 20 "words"` shows 20 in place of 10.
* `#daps_search +premises "a problem"` shows the lemmas that a proof of it will likely need.
-/
syntax (name := dapsSearch) "#daps_search" (forPremises)? (ppSpace num)? ppSpace str : command

def report (words : String) (count? : Option NumLit) (premises : Bool) : MetaM Unit := do
  let count := count?.elim 10 (·.getNat)
  unless 1 ≤ count && count ≤ 200 do
    throwError "#daps_search shows from 1 to 200 results, not {count}"
  let (wait, started) := (!(← inEditor), ← IO.monoMsNow)
  repeat
    match ← querySearch { words, count, premises, wait } with
    | .error failure => return ← logWarning s!"daps: {failure.explain}."
    | .ok { progress? := some progress, .. } =>
      Core.checkInterrupted
      -- Enough to read a library's names, and too little for a first index.
      if !wait && (← IO.monoMsNow) > started + 15000 then
        return ← logInfo s!"daps: {progress}. Search again in a moment."
    | .ok { hits, lack?, .. } =>
      let heading := if hits.isEmpty then m!"Nothing was found." else m!"Found, best first:"
      let shown := hits.foldl (fun message hit => m!"{message}\n{showHit hit}") heading
      return ← logInfo (lack?.elim shown (m!"{shown}\nNote: {·}."))

elab_rules : command
  | `(#daps_search%$keyword $[$premises?]? $[$count?]? $words) =>
    Command.liftTermElabM <| withRef keyword (report words.getString count? premises?.isSome)

end Daps
