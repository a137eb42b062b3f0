module

public import Daps.Hammer.Site
import Daps.Hammer.Closers
import Daps.Hammer.Lists
import Daps.Hammer.Run
import Daps.Prove.Splitting
import Daps.Prove.Terms

/-! Moves that reason forward from instances of facts, or that guess a term. -/

namespace Daps.Prove
open Lean Meta Elab Hammer

def instanceCount : Nat := 36

/-- Several moves draw on it, and it costs more than most of them. -/
def forEachGoal {α} (find : Site → TermElabM (Array α)) :
    BaseIO (Site → TermElabM (Array α)) := do
  let known ← IO.mkRef ({} : Std.HashMap MVarId (Array α))
  return fun site => do
    if site.target.hasExprMVar then return #[]
    if let some found := (← known.get)[site.goal]? then return found
    -- If it runs out of budget, it is not tried again.
    known.modify (·.insert site.goal #[])
    let found ← find site
    known.modify (·.insert site.goal found)
    return found

def afterHaves (closer : String) (texts : Array String) : String :=
  String.join (texts.toList.map (s!"have := {·}\n")) ++ closer

abbrev Instances := Site → TermElabM (Array Instance)

/-- Gives many instances to a tactic at once. Polishing drops those that it did without. -/
def saturating (instances : Instances) (closer : String) (count : Nat)
    (applies : Site → Bool := fun _ => true) : Move where
  name := s!"{(closer.splitOn " ").head!} instances {count}"
  mustClose := true
  needs? := closer
  offers site := do
    unless applies site do return #[]
    let facts := ((← instances site).take count).map (·.toFact)
    return if facts.isEmpty then #[] else #[{ step := pure { write := afterHaves closer, facts } }]

def eachInstance (instances : Instances) (name : String)
    (write : Instance → MetaM (Option String)) (mustClose := false) : Move where
  name; mustClose
  offers site := do
    let found ← instances site
    withCurrHeartbeats <| found.filterMapM fun one => return (← write one).map (.plain · one.score)

def isRewrite (one : Instance) : Bool := one.type.isEq || one.type.isAppOf ``Iff

def withInstances (instances : Instances) : List Move := [
  saturating instances s!"grind{grindOptions}" 12,
  saturating instances s!"grind{grindOptions}" instanceCount,
  saturating instances "simp_all" 6,
  saturating instances "order" 24 (·.mentions [``LE.le, ``LT.lt, ``Eq]),
  saturating instances "nlinarith" 12 isArithmetic,
  eachInstance instances "have instance" fun one => do
    if ← isSplittable one.type then return none
    return s!"have {← freshName "h"} := {one.text}",
  eachInstance instances "obtain instance" fun one => do
    unless ← isSplittable one.type do return none
    return s!"obtain {← (patternFor `h one.type).run' #[]} := {one.text}",
  eachInstance instances "simpa instance" (mustClose := true) fun one =>
    return s!"simpa using {one.text}",
  eachInstance instances "rw back instance" fun one =>
    return if isRewrite one then s!"rw [← {one.text}]" else none]

abbrev Candidates := Site → TermElabM (Array Candidate)

/-- An offer for each candidate of the type that `wanted` gives. -/
def eachCandidate (candidates : Candidates) (name : String) (wanted : Site → MetaM (Option Expr))
    (write : Site → Expr → MetaM String) : Move where
  name
  offers site := do
    let some type ← wanted site | return #[]
    let fitting ← (← candidates site).filterM (withReducible <| isDefEq ·.type type)
    return (fitting.take 8).map fun one => ⟨.plain <$> write site one.term, one.weight⟩

def withTerms (candidates : Candidates) : List Move := [
  eachCandidate candidates "exists term"
    (fun site => do pure (((← whnfD site.target).app2? ``Exists).map (·.1)))
    fun _ term => return s!"refine ⟨{← oneLine term}, ?_⟩",
  eachCandidate candidates "by_cases term"
    (fun site =>
      let count := site.path.countP fun (move : String) => move.startsWith "by_cases"
      pure (if count < 2 then some (.sort .zero) else none))
    fun site term => do
      let isCompound := [``And, ``Or, ``Iff, ``Not, ``Exists].any term.isAppOf
      if isCompound || term == site.target || site.locals.any (·.type == term) then failure
      return s!"by_cases {← freshName "h"} : {← oneLine term}",
  eachCandidate candidates "trans term"
    (fun site =>
      let applies := site.target.isAppOf ``LE.le && !site.path.contains "trans term"
      pure (if applies then site.target.getAppArgs[0]? else none))
    fun _ term => return s!"trans {← argumentText term}"]

/-- All of them, with a memory of their own. -/
public def forward : BaseIO (Array Move) := do
  let candidates ← forEachGoal (candidatesOf ·)
  let instances ← forEachGoal fun site => do likelyInstances site (← candidates site) instanceCount
  return (withInstances instances ++ withTerms candidates).toArray

end Daps.Prove
