module

public import Daps.Hammer.Main
public import Daps.Prove.Sketch
import Daps.Hammer.Report
import Daps.Hammer.Run
import Daps.Prove.Deep
import Daps.Prove.Showing

/-!
Lean's half of the one search that all strategies share: numbered proof states, and the orders that
the server's strategies can give about them. `docs/protocol.md` lists the orders.
-/

namespace Daps.Prove
open Lean Meta Elab Hammer Editor

/-- The states of one attempt. -/
public structure Bench where
  /-- For the searches. No proof may cite its `barred` lemmas. -/
  settings : Settings
  /-- The first has the caller's goals. -/
  states : IO.Ref (Array Spot)
  /-- In the order in which they were asked for. -/
  sketches : IO.Ref (Array Sketch)

structure Order where
  action : String
  state : Nat
  milliseconds : Nat
  text : Option String
  count : Option Nat
  proofs : Option (Array (Array String))
  deriving FromJson

def spotHere (goals : List MVarId) : TermElabM Spot :=
  return {
    context := { ← CommandContextInfo.save with parentDecl? := ← Term.getDeclName? }
    before := ← getEnv, goals := pure goals }

/-- A bench for these goals of the current state. -/
public def Bench.new (settings : Settings) (goals : List MVarId) : TermElabM Bench :=
  return { settings, states := ← IO.mkRef #[← spotHere goals], sketches := ← IO.mkRef #[] }

/-- The searches read the file's earlier proofs, so a state gets the file's text back. -/
def Bench.add (bench : Bench) (spot : Spot) : IO Nat :=
  bench.states.modifyGet fun states =>
    let fileMap := states[0]?.elim default (·.context.fileMap)
    (states.size, states.push { spot with context.fileMap := fileMap })

def Objection.toJson (objection : Objection) (text : String) : Json := json% {
  error: $(objection.message),
  line: $(objection.position?.map (text.toFileMap.toPosition · |>.line)) }

def Bench.reached (bench : Bench) (goals : List MVarId) : TermElabM Json :=
  return json% {
    state: $(← bench.add (← spotHere goals)), goals: $(← goals.mapM (printGoal ·)),
    parts: $(← goals.mapM (partsOf ·)), signature: $(← goals.head?.mapM (signatureOf ·)) }

/-- The first goal alone, with a name for each of its hypotheses. -/
def Bench.focus (bench : Bench) (goal : MVarId) : TermElabM Json := do
  let naming? ← renaming?
  let named? ← naming?.bindM fun text => within 1000 (runText text goal)
  return (← bench.reached (named?.getD [goal])).setObjValAs! "naming" (named? *> naming?)

def Bench.citations (bench : Bench) (names : Array Name) : MetaM Json :=
  return json% { lemmas: $(← (names.filter (!bench.settings.barred.contains ·)).mapM citation) }

def Bench.premises (bench : Bench) (goal : MVarId) (count : Nat) : MetaM Json := do
  let given := (bench.settings.given.map (·.name)).filter (!·.isAnonymous)
  let ranked := (← rank goal { maxSuggestions := count }).premises.map (·.name)
  bench.citations (given ++ ranked.filter (!given.contains ·))

def Bench.sketch (bench : Bench) (text : String) (goal : MVarId) : TermElabM Json := do
  let (sketch?, objection?) ← Sketch.of? text goal
  let objection := objection?.elim (json% {}) (·.toJson text)
  let some sketch := sketch? | return objection
  let number ← bench.sketches.modifyGet fun sketches => (sketches.size, sketches.push sketch)
  let gaps ← sketch.gaps.mapM (·.spots.mapM (bench.add ·))
  return objection.mergeObj (json% { sketch: $number, text: $(sketch.text), gaps: $gaps })

def Bench.search (bench : Bench) (order : Order) (goals : List MVarId) : TermElabM Json := do
  let settings := { bench.settings with milliseconds := order.milliseconds }
  let result ← if order.action == "recall" then deeply settings goals else hammer settings goals
  return json% { proof: $(result.checked?.map (·.text)) }

def Bench.act (bench : Bench) (order : Order) (goals : List MVarId) : TermElabM Json := do
  let (goal, text, count) := (goals.head!, order.text.getD "", order.count.getD 0)
  let answer (action : TermElabM Json) : TermElabM Json := do
    match ← objecting text action with
    | .ok answer => return answer
    | .error objection => return objection.toJson text
  match order.action with
  | "focus" => bench.focus goal
  | "premises" => bench.premises goal count
  | "nearest" => bench.citations (← queryNearest text count)
  | "hammer" | "recall" => bench.search order goals
  | "step" => answer do bench.reached (← tryStep text goals)
  | "check" | "confirm" => answer do
    -- The searches may use what the screen refuses a model, such as a user's own tactic.
    if order.action == "check" then discard (readTactics text)
    let checked ← check text goals (barred := bench.settings.barred)
    return json% { notes: $(notes checked), rests_on_sorry: $(checked.isUnfinished) }
  | "sketch" => bench.sketch text goal
  | "fill" =>
    let some sketch := (← bench.sketches.get)[count]? | throwError "there is no sketch {count}"
    let (text, left) ← sketch.fill (order.proofs.getD #[])
    return json% { text: $text, left: $left }
  | other => throwError "there is no order `{other}`"

/-- The searches keep their own time, and need a moment more to check what they have found. -/
def graceMilliseconds : Nat := 200

/-- Carries an order out on another thread. At its limit, the answer is an error. -/
public def Bench.obey (bench : Bench) (order : Json) : CoreM Json := do
  let order : Order ← ofExcept (fromJson? order)
  let some spot := (← bench.states.get)[order.state]? | throwError "there is no state {order.state}"
  let token ← IO.CancelToken.new
  try
    let task ← IO.asTask (prio := .dedicated) (spot.run (bench.act order) token)
    unless ← waitUntil (IO.hasFinished task) (order.milliseconds + graceMilliseconds) do
      return json% { error: $(s!"it took more than {order.milliseconds} ms") }
    match ← IO.wait task with
    | .ok answer => return answer
    | .error error => return json% { error: $(toString error) }
  finally token.set

end Daps.Prove
