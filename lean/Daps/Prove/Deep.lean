module

public import Daps.Hammer.Main
import Daps.Prove.Forward
import Daps.Prove.Recall
import Daps.Prove.Splitting
import Std.Data.HashMap.AdditionalOperations

/-!
The search with no model. The hammer's schedule is made for goals of any kind, most of which have
short proofs. Once it has failed, the search starts again with more moves and another emphasis, and
a memo spares it what has been tried.
-/

namespace Daps.Prove
open Lean Meta Elab Hammer

/-- The hammer's part of a time limit: its own default, or more of a long one. -/
def hammerMilliseconds (limit : Nat) : Nat := min limit (max 5000 (limit * 3 / 10))

/-- The moves that the hammer has not. These terms are set by hand, on the scale of its own. -/
def entries : List (String × Entry) := [
  ("rintro", ⟨-3.5, -3.0, -0.3, 2, 1000⟩),
  ("obtain all", ⟨-3.5, -3.0, -0.4, 2, 1000⟩),
  ("ext all", ⟨-3.5, -3.5, -0.3, 2, 1000⟩),
  ("constructor invertible", ⟨-3.5, -3.5, -0.6, 2, 1000⟩),
  ("induction then simp_all", ⟨-4.0, -6.0, -1.3, 1, 5000⟩),
  ("induction then grind", ⟨-5.0, -7.0, -1.3, 1, 10000⟩),
  ("simp only unfolded", ⟨-5.5, -6.0, -0.6, 2, 1500⟩),
  ("grind unfolded", ⟨-6.5, -6.8, -1.3, 2, 6000⟩),
  ("simp everywhere", ⟨-7.0, -7.0, -1.2, 2, 2500⟩),
  ("simp contextual", ⟨-7.5, -7.8, -1.3, 2, 2500⟩),
  ("simp star", ⟨-7.0, -6.3, -1.3, 2, 2000⟩),
  ("solve_by_elim deep", ⟨-7.5, -8.0, -1.3, 2, 3000⟩),
  ("apply le_antisymm", ⟨-5.0, -6.0, -1.0, 2, 1000⟩),
  ("symm", ⟨-6.0, -7.0, -2.0, 2, 400⟩),
  ("rw [eq_comm]", ⟨-6.0, -7.0, -1.5, 2, 400⟩),
  ("contrapose!", ⟨-6.5, -7.0, -1.8, 2, 1000⟩),
  ("exfalso", ⟨-7.0, -7.5, -2.0, 2, 400⟩),
  ("grind instances 12", ⟨-6.5, -7.2, -1.3, 2, 5000⟩),
  ("grind instances 36", ⟨-7.0, -7.8, -1.3, 2, 10000⟩),
  ("simp_all instances 6", ⟨-7.5, -8.0, -1.3, 2, 3000⟩),
  ("order instances 24", ⟨-7.5, -8.0, -1.3, 2, 4000⟩),
  ("nlinarith instances 12", ⟨-8.5, -9.0, -1.3, 2, 6000⟩),
  ("have instance", ⟨-6.5, -7.2, -1.2, 1, 400⟩),
  ("obtain instance", ⟨-6.0, -7.2, -0.3, 0.5, 600⟩),
  ("simpa instance", ⟨-7.0, -7.2, -1.3, 1, 1500⟩),
  ("rw back instance", ⟨-6.5, -7.2, -1.2, 1, 400⟩),
  ("exists term", ⟨-5.0, -4.5, -0.4, 1.5, 1000⟩),
  ("by_cases term", ⟨-6.0, -6.2, -1.2, 1.5, 1000⟩),
  ("trans term", ⟨-6.5, -7.0, -1.8, 1.5, 1000⟩),
  ("recall", ⟨-5.5, -5.8, -0.8, 1, 3000⟩),
  ("analogy later", ⟨-7.0, -7.2, -1.0, 0.5, 3300⟩)]

/-- One search after the hammer's. -/
structure Round where
  /-- Its share of the time that is left. -/
  share : Float
  /-- By the start of a move's name: what is added to the promise of the goals that it leaves. -/
  favour : List (String × Float)
  factors : Factors → Factors := id

def rounds : List Round := [
  { share := 0.4
    favour := [("rw", -0.8), ("simp", -0.5), ("apply", -0.8), ("intro", -2), ("induction", 0.6),
      ("cases", 0.6), ("by_cases", 0.5), ("rintro", 0.3), ("constructor invertible", 0.6),
      ("obtain all", 0.3), ("ext all", 0.3)] },
  { share := 0.4
    favour := [("rw", 0.3), ("apply", 0.3), ("simp", -0.5)]
    factors := fun own => { own with weight := 0.9, unknowns := -0.5, growth := -0.2 } },
  { share := 1, favour := [] }]

def Round.adjust (round : Round) (schedule : Schedule) : Schedule where
  factors := round.factors schedule.factors
  entries := (schedule.entries.insertMany entries).map fun name entry =>
    let favour := round.favour.find? fun (start, _) => name.startsWith start
    { entry with promise := entry.promise + favour.elim 0 (·.2) }

/-- Like `hammer`, which has the first seconds. -/
public def deeply (settings : Settings) (goals : List MVarId) : TermElabM Result := do
  let settings := { settings with memo? := ← Memo.new }
  let milliseconds := hammerMilliseconds settings.milliseconds
  let deadline := (← IO.monoMsNow) + settings.milliseconds
  let mut result ← hammer { settings with milliseconds } goals
  if result.checked?.isSome then return result
  let recall ← goals.head!.withContext (withEnableInfoTree false (recalling goals.head!))
  for round in rounds do
    let left := deadline - (← IO.monoMsNow)
    if result.checked?.isSome || left < 200 then break
    let milliseconds := (round.share * left.toFloat).toUInt64.toNat
    let more := splitting ++ (← forward) ++ recall
    result ← hammer { settings with milliseconds, more, adjust := round.adjust } goals
  return result

end Daps.Prove
