module

public import Daps.Hammer.Site
import Lean.Meta.Tactic.Simp.Attr

/-! Moves that give a tactic many premises at once, each written as that tactic needs it. -/

namespace Daps.Hammer
open Lean Elab

/-- Makes a list of at most so many facts. -/
public abbrev Choice := Site → Nat → TermElabM (Array Fact)

def best : Choice := fun site count => return (← site.facts).take count

def definitions : Choice := fun site count => return (← site.definitions).take count

def isBackward (fact : Fact) : Bool :=
  fact.traits.isEquation && fact.traits.hasRight && !fact.traits.hasLeft

/-- Those that cannot loop together, and that `simp` does not have already. -/
def terminating : Choice := fun site count => do
  let known ← Meta.getSimpTheorems
  let isWanted (fact : Fact) := fact.traits.terminates && !known.isLemma (.decl fact.name)
  return ((← site.facts).filter isWanted).take count

/-- Each equation from the side that the goal has, and no other that might loop. -/
public def directed : Choice := fun site count =>
  return ((← site.facts).take count).filterMap fun fact =>
    if isBackward fact then some { fact with text := s!"← {fact.text}" }
    else if fact.traits.terminates || fact.traits.hasLeft && !fact.traits.hasRight then some fact
    else none

/-- For `grind`: an equation's pattern is the side that the goal has. -/
def patterned : Choice := fun site count =>
  return ((← site.facts).take count).map fun fact =>
    if isBackward fact then { fact with text := s!"=_ {fact.text}" }
    else if fact.traits.isEquation && fact.traits.hasLeft then
      { fact with text := s!"= {fact.text}" }
    else fact

def unfolding (choice : Choice) : Choice := fun site count => do
  let unfolded ← definitions site 2
  if unfolded.isEmpty then return #[] else return unfolded ++ (← choice site count)

def withHypotheses (choice : Choice) : Choice := fun site count => do
  if site.hypotheses.isEmpty then return #[]
  return (← choice site count) ++ (site.hypotheses.take 8).map ({ text := ·.text })

/-- A move for each of `counts`. With no facts, the one for the count 0 stands in. -/
def listMoves (name : String) (write : Array String → String) (choice : Choice) (counts : List Nat)
    (mustClose := false) : List Move :=
  counts.map fun count => {
    name := if count == 0 then name else s!"{name} {count}", mustClose, needs? := write #["h"]
    offers := fun site => do
      let facts ← if count == 0 then pure #[] else choice site count
      return if count > 0 && facts.isEmpty then #[] else #[{ step := pure { write, facts } }] }

/-- Options that only serve the search: an unusable premise is skipped, and no report is made. -/
public def grindOptions : String := " +lax -verbose"

def aesopWith (texts : Array String) : String :=
  if texts.isEmpty then "aesop"
  else s!"aesop (add unsafe 50% apply [{", ".intercalate texts.toList}])"

def aesopSimp (texts : Array String) : String :=
  if texts.isEmpty then "aesop" else s!"aesop (add simp [{", ".intercalate texts.toList}])"

/-- Lean's own tactics, and Aesop, Duper and Lean-auto where the file imports them. -/
public def lists : Array Move :=
  let (simp, simpAll) := (withList "simp", withList "simp_all")
  let grind := withList s!"grind{grindOptions}"
  List.toArray <| List.flatten [
    listMoves "simp" simp terminating [0, 3, 10, 32],
    listMoves "simp directed" simp directed [3, 8, 24],
    listMoves "simp any" simp best [2, 6],
    listMoves "simp definitions" simp definitions [1, 4],
    listMoves "simp unfolding" simp (unfolding terminating) [8],
    listMoves "simp hypotheses" simp (withHypotheses directed) [8],
    listMoves "simp only" (withList "simp only") directed [4, 12],
    listMoves "simp_all" simpAll terminating [0, 6, 20],
    listMoves "simp_all unfolding" simpAll (unfolding terminating) [4],
    listMoves "grind" grind best [0, 4, 12, 32, 80],
    listMoves "grind patterned" grind patterned [8, 24],
    listMoves "grind definitions" grind definitions [3],
    listMoves "grind unfolding" grind (unfolding best) [12],
    listMoves "grind only" (withList s!"grind{grindOptions} only") best [16, 48],
    listMoves "solve_by_elim" (withList "solve_by_elim (maxDepth := 4)") best [8] true,
    listMoves "aesop apply" aesopWith best [8] true,
    listMoves "aesop simp" aesopSimp terminating [8] true,
    listMoves "aesop unfolding" aesopSimp (unfolding terminating) [2] true,
    listMoves "duper" (fun texts => withList "duper" (#["*"] ++ texts)) best [8, 16] true,
    listMoves "auto" (fun texts => withList "auto" (#["*"] ++ texts)) best [16] true]

/-- The moves of a tactic that a user has registered. `parts` stand around its premises. -/
public def registeredMoves (parts : List String) : List Move :=
  let write (texts : Array String) := (", ".intercalate texts.toList).intercalate parts
  let name := s!"registered {"…".intercalate parts}"
  (listMoves name write best (if parts.length == 1 then [0] else [4, 16]) true).map
    ({ · with needs? := none })

end Daps.Hammer
