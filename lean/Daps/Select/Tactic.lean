module

public meta import Lean.Elab.Tactic.Basic
public meta import Daps.Editor.Panel
meta import Lean.PrettyPrinter

/-! The `daps_select` tactic. -/

meta section

namespace Daps
open Lean Meta Elab Tactic

/-- The constant's `resolvingName`, hoverable. -/
public def showName (name : Name) : MetaM MessageData := do
  let some info := (← getEnv).findConstVal? name | return m!"{privateToUserName name}"
  MessageData.withExprHoverM (← resolvingName name) (.const name (info.levelParams.map .param))

/-- One premise on two lines. Nothing is printed until the message is shown. -/
public def showPremise (premise : Premise) : MessageData := .ofLazyM do
  let witness ← premise.witness?.mapM fun name => return m!" `{← showName name}`"
  let statement := MessageData.ofFormatWithInfosM (printStatement premise.name)
  return m!"{← showName premise.name} : {.nest 4 statement}\n    \
    {showScore premise.score}, {premise.reason}{witness.getD m!""}"

/-- The message of `daps_select`. -/
public def showRanking (ranking : Ranking) : MessageData :=
  let heading := if ranking.premises.isEmpty then "No premises found" else "Premises, best first"
  let progress := ranking.progress?.elim "" (s!" ({·}; these come from what is ready)")
  ranking.premises.foldl (fun message premise => m!"{message}\n{showPremise premise}")
    m!"{heading}{progress}{if ranking.premises.isEmpty then "." else ":"}"

/-- The option of `daps_select` that adds definitions and instances. -/
public syntax withDefinitions := atomic(" +" noWs &"definitions")

/--
`daps_select` shows the lemmas that a proof of the goal will most likely need, best first. They come
from the imports and from earlier in this file, saved or not. The goal stays as it is.

* `daps_select 16` shows 16 in place of 32.
* `daps_select "comm"` favours lemmas that these words describe, in English, LaTeX or names.
* `daps_select +definitions` ranks definitions and instances too: all that the proof will mention.
-/
syntax (name := dapsSelect) "daps_select" (withDefinitions)? (ppSpace colGt num)?
  (ppSpace colGt str)? : tactic

elab_rules : tactic
  | `(tactic| daps_select%$keyword $[$definitions?]? $[$count?]? $[$hint?]?) => withMainContext do
    let goal ← getMainGoal
    let maxSuggestions := count?.elim 32 (·.getNat)
    unless 1 ≤ maxSuggestions && maxSuggestions ≤ 1024 do
      throwError "daps_select shows from 1 to 1024 premises, not {maxSuggestions}"
    let config := { maxSuggestions, hint := hint?.map (·.getString) }
    let ranking ← rank goal config definitions?.isSome
    withRef keyword do logInfo (showRanking ranking)
    if ← inEditor then Editor.savePanel keyword (← getRef) ranking
    -- Mathlib's `unusedTactic` linter flags a tactic that returns the very same goal.
    let same ← mkFreshExprSyntheticOpaqueMVar (← goal.getType) (← goal.getTag)
    goal.assign same
    replaceMainGoal [same.mvarId!]

@[inherit_doc dapsSelect]
macro keyword:"daps_select" definitions:(withDefinitions)? count:(ppSpace colGt num)?
    hint:(ppSpace colGt str)? : conv =>
  `(conv| tactic' => daps_select%$keyword $[$definitions]? $[$count]? $[$hint]?)

end Daps
