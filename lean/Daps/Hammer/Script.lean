module

public import Lean.Elab.Term.TermElabM
public import Daps.Select.Query
import Daps.Hammer.Run

/-! Proofs as the search finds them, and their text. -/

public section

namespace Daps.Hammer
open Lean Meta Elab

/-- A lemma, definition or term that tactics can be given. -/
structure Fact where
  /-- As it is written here. -/
  text : String
  /-- The constant, if it is one. -/
  name : Name := .anonymous
  /-- The probability that the proof uses it. -/
  score : Float := 1
  /-- How it fits the goal. -/
  traits : Traits := {}
  deriving Inhabited

/-- A tactic with a list of facts that can be shortened. -/
structure Step where
  /-- Its text, given those of the facts. -/
  write : Array String → String
  /-- What it is given. -/
  facts : Array Fact := #[]
  deriving Inhabited

/-- The step's text. Further lines are indented relative to the first. -/
def Step.text (step : Step) : String := step.write (step.facts.map (·.text))

/-- A step that is just this text. -/
def Step.plain (text : String) : Step := { write := fun _ => text }

/-- `head [a, b]`, or `head` alone. -/
def withList (head : String) (items : Array String) : String :=
  if items.isEmpty then head else s!"{head} [{", ".intercalate items.toList}]"

/-- One `rw` for two in a row. The last `]` of `rw [a] <;> simp [b]` is not that of its `rw`. -/
def joinRewrites? (one other : String) : Option String :=
  let isRewrite (text : String) :=
    text.startsWith "rw [" && text.endsWith "]" && !text.contains '\n'
  if isRewrite one && isRewrite other && !one.contains ';' then
    s!"{one.dropEnd 1}, {other.drop 4}"
  else none

/-- A goal, with the state in which it is open. -/
structure Place where
  /-- The goal. -/
  goal : MVarId
  /-- The state. -/
  state : Term.SavedState

/-- Goes back to that state, and runs `action` in the goal's context. -/
def Place.run {α} (place : Place) (action : MVarId → TermElabM α) : TermElabM α := do
  place.state.restore
  place.goal.withContext (action place.goal)

/-- A step that has run. -/
structure Taken where
  /-- The step. -/
  step : Step
  /-- Where it ran. -/
  before : Place
  /-- The state that it left. -/
  after : Term.SavedState
  /-- The thousands of heartbeats that it took. -/
  cost : Nat := 0
  /-- Its number in the search's log. -/
  attempt? : Option Nat := none

/-- A step, and the proofs of the goals that it left. -/
structure Proof where
  /-- The first step. -/
  taken : Taken
  /-- In the order of the goals. -/
  children : Array Proof := #[]

instance : Nonempty Place := ⟨⟨default, Classical.ofNonempty⟩⟩
instance : Nonempty Proof :=
  ⟨{ taken := { step := default, before := Classical.ofNonempty, after := Classical.ofNonempty } }⟩

/-- The proof's text, with no indentation of its own. -/
partial def Proof.text (proof : Proof) : String :=
  let rest := match proof.children with
    | #[child] => #[Proof.text child]
    | children => children.map fun (child : Proof) => "· " ++ child.text.replace "\n" "\n  "
  "\n".intercalate (proof.taken.step.text :: rest.toList)

/-- All of its steps. -/
partial def Proof.steps (proof : Proof) : Array Taken :=
  #[proof.taken] ++ proof.children.flatMap (·.steps)

/-- Runs its text on a goal, with twice the heartbeats that its steps took. -/
def Proof.closes (proof : Proof) (goal : MVarId) : TermElabM Bool := do
  let budget := proof.steps.foldl (· + 2 * ·.cost) 600
  return (← within budget (runText proof.text goal)).any (·.isEmpty)

/--
The constants in a term, looking through those that were declared after `earlier`. `foo._simp_1`
and `foo.eq_1` bring `foo` along.
-/
partial def constantsThrough (earlier : Environment) (term : Expr) (found : NameSet := {}) :
    CoreM NameSet :=
  term.getUsedConstants.foldlM (init := found) fun found name => do
    if found.contains name then return found
    let found := found.insert name
    let isDetail := (privateToUserName name).isInternalDetail
    let found := if isDetail then found.insert name.getPrefix else found
    if earlier.contains name then return found
    let value? := ((← getEnv).find? name).bind (·.value? (allowOpaque := true))
    constantsThrough earlier (value?.getD (mkSort 0)) found

end Daps.Hammer
