module

public meta import Daps.Hammer.Main
public meta import Lean.Elab.Tactic.Basic
meta import Std.Data.HashMap.AdditionalOperations

/-! Runs the hammer on a shaken schedule and logs every attempt, for `benchmarks/schedule.py`. -/

meta section

namespace Daps
open Lean Elab Tactic Hammer

/-- Moves must come in varied orders and get varied budgets, or the first would get all credit. -/
def shaken (seed : Nat) (spread : Float) (schedule : Schedule) : Schedule :=
  { schedule with entries := schedule.entries.map fun move entry =>
    let noise (salt : Nat) := (hash (move, seed, salt) % 2001).toFloat / 1000 - 1
    { entry with
      first := entry.first + spread * noise 0, later := entry.later + spread * noise 0
      promise := entry.promise + spread * noise 1 / 2
      budget := if noise 2 > 0.6 then 2 * entry.budget else entry.budget } }

def describeAttempt (attempt : Attempt) : Json :=
  let { move, parent?, progress, weight, retries, cost, ran, goals, growth, unknowns } := attempt
  json% [$move, $parent?, $progress, $weight, $retries, $cost, $ran, $goals, $growth, $unknowns]

/-- Takes a file to add a line to, a name for it, the limit, and the spread in tenths. -/
elab "daps_measure " file:str name:str milliseconds:num spread:num : tactic => do
  let adjust := shaken name.getString.hash.toNat (spread.getNat.toFloat / 10)
  let result ← hammer { milliseconds := milliseconds.getNat, threads := 1, adjust } (← getGoals)
  let line := json% {
    name: $(name.getString), proof: $(result.checked?.map (·.text)), used: $(result.used),
    goal: $((← Meta.ppExpr (← getMainTarget)).pretty), log: $(result.log.map describeAttempt) }
  IO.FS.withFile file.getString .append (·.putStrLn line.compress)

end Daps
