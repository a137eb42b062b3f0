module

public import Daps.Select.Query
public import Lean.PrettyPrinter
import Lean.DeclarationRange
import Lean.DocString

/-! What is shown of a premise. None of it waits for a proof that is still running. -/

public section

namespace Daps
open Lean Meta

/-- A probability to the nearest per cent. -/
def showScore (score : Float) : String :=
  if score < 0.005 then "<1%" else s!"{min 99 (100 * score).round.toUInt8}%"

/-- Why it is suggested, with the witness in backticks. -/
def Premise.why (premise : Premise) : String :=
  premise.reason ++ premise.witness?.elim "" (s!" `{privateToUserName ·}`")

/-- Binders and conclusion. -/
def printStatement (name : Name) : MetaM FormatWithInfos := do
  withLCtx {} {} <| PrettyPrinter.ppExprWithInfos (← getConstVal name).type

/-- The docstring, which a lemma has only once its proof is done. -/
def docstringOf (name : Name) : CoreM String := do
  let env ← getEnv
  let some info := env.findAsync? name | return ""
  unless ← IO.hasFinished info.constInfo do return ""
  return (← findDocString? env name).getD "" |>.trimAscii.copy

/-- The module and the line of a declaration's name. -/
def placeOf (name : Name) : CoreM (Name × Option Nat) :=
  return ((← findModuleOf? name).getD (← getMainModule),
    (← findDeclarationRanges? name).map (·.selectionRange.pos.line))

end Daps
