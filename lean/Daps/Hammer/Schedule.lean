module

public import Std.Data.HashMap.Basic

/-!
What to try next. An attempt's priority is the logarithm of the proofs that it is expected to lead
to for each millisecond. That is a sum of the terms below, which `benchmarks/schedule.py` learns.
-/

public section

namespace Daps.Hammer

/-- What is measured on the goals that an attempt leaves. -/
structure Leaving where
  /-- How many there are. -/
  goals : Nat := 0
  /-- The logarithm of their size, relative to the goal before. -/
  growth : Float := 0
  /-- Whether they have metavariables. -/
  unknowns : Bool := false

/-- A line of the search's log, from which the terms are learned. -/
structure Attempt extends Leaving where
  /-- The move's name. -/
  move : String
  /-- The attempt that left its goal. -/
  parent? : Option Nat
  /-- The share of that attempt's goals that was proved before this one. -/
  progress : Float
  /-- The offer's weight. -/
  weight : Float
  /-- How often it has run out of budget before. -/
  retries : Nat
  /-- Thousands of heartbeats, which unlike time do not depend on the machine's load. -/
  cost : Nat
  /-- Whether the tactic ran and changed the goal. -/
  ran : Bool

/-- What is known of a move. -/
structure Entry where
  /-- Its term on the first goal. -/
  first : Float := -6.5
  /-- Its term on later goals. -/
  later : Float := -6.5
  /-- The term of the goals that it leaves. -/
  promise : Float := -1.5
  /-- The factor of the logarithm of an offer's weight, in its own priority. -/
  slope : Float := 1
  /-- The thousands of heartbeats that an attempt gets. -/
  budget : Nat := 4000
  deriving Inhabited

/-- The factors of what is measured on an attempt, and on the goals that it leaves. -/
structure Factors where
  /-- Of the logarithm of the offer's weight, in the priority of its goals. -/
  weight : Float
  /-- Of the logarithm of the number of goals. -/
  goals : Float
  /-- Of the logarithm of their size, relative to the goal before. -/
  growth : Float
  /-- Of their having metavariables. -/
  unknowns : Float
  /-- Of the share of those goals that is proved. -/
  progress : Float
  /-- Of the number of times that the attempt has run out of budget. -/
  retries : Float
  /-- Of `effortOf` all work below the same step on the first goal, lest one branch take it all. -/
  effort : Float

/-- However promising its steps, a chain must lose priority. The learner has the same bounds. -/
def maxGain (depth : Nat) : Float := if depth == 0 then 1.5 else -0.1

/-- Grows slowly with the thousands of heartbeats that have been spent. -/
def effortOf (cost : Nat) : Float := (1 + cost.toFloat / 400).log

/-- The terms of all moves. -/
structure Schedule where
  /-- By name. -/
  entries : Std.HashMap String Entry
  /-- The same for all moves. -/
  factors : Factors

/-- A move that was never measured, such as a user's, comes after the cheap ones and gets time. -/
def Schedule.entry (schedule : Schedule) (move : String) : Entry := schedule.entries.getD move {}

end Daps.Hammer
