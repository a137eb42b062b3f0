module

public import Lean.LibrarySuggestions.Basic
public import Daps.Select.Session
import Daps.Extract.Lemma
import Daps.Extract.Live
import Lean.LibrarySuggestions.SineQuaNon
import Lean.Meta.Tactic.Simp.Attr
import Lean.Util.Path

/-! Ranks premises for a goal: asks the server, and keeps the names that are usable here. -/

public section

namespace Daps
open Lean Wire Extract LibrarySuggestions

/-- How a premise fits the goal. The server says so to the caller `daps_hammer`. -/
structure Traits where
  /-- It is an equation or an equivalence. -/
  isEquation : Bool := false
  /-- Its left side, or else its conclusion, is in the goal. -/
  hasLeft : Bool := false
  /-- Its right side is in the goal. -/
  hasRight : Bool := false
  /-- `simp` cannot loop with it and others of this kind. -/
  terminates : Bool := false
  deriving Inhabited

private def Traits.ofBits (bits : UInt8) : Traits :=
  ⟨bits &&& 1 != 0, bits &&& 2 != 0, bits &&& 4 != 0, bits &&& 8 != 0⟩

/-- A suggested premise. -/
structure Premise where
  /-- A constant of the current environment. -/
  name : Name
  /-- The probability that the proof uses it. -/
  score : Float
  /-- Why it is suggested. -/
  reason : String := ""
  /-- The theorem that the reason ends with. -/
  witness? : Option Name := none
  /-- How it fits the goal. -/
  traits : Traits := {}

/-- The answer to a query. -/
structure Ranking where
  /-- Best first. -/
  premises : Array Premise := #[]
  /-- How far the index is, while it is being built. -/
  progress? : Option String := none

/-- What stays the same from one page of an answer to the next. -/
private structure Question where
  method : String
  file : FileLemmas
  params : Array (String × Value)
  /-- Whether the caller looks after `wait`, and asks again. -/
  wait? : Option Bool := none

private partial def requestPage (question : Question) (start count : Nat)
    (lemmas := question.file.fresh) (retries := 3) : ClientM Value := do
  let wait := question.wait?.getD !(← inEditor)
  let retry (lemmas : Array FileLemma) (failure : Failure) : ClientM Value :=
    if retries == 0 then throwThe Failure failure
    else requestPage question start count lemmas (retries - 1)
  let outcome ← ExceptT.lift <| ExceptT.run <| call question.method <| question.params ++ #[
    ("context", ← openImports), ("file", .bin question.file.keys),
    ("lemmas", .array (lemmas.map fun one => .array #[.bin one.key, .encoded one.record])),
    ("start", .nat start), ("count", .nat count),
    ("wait", .bool wait), ("patience", .nat (← patience))]
  match outcome with
  | .ok page =>
    if wait && question.wait?.isNone && !(page.field "progress" matches .nil) then
      requestPage question start count lemmas
    else return page
  | .error failure@(.refused "unknown_lemmas" _) => retry question.file.all failure
  | .error failure@(.refused "unknown_context" _) => forgetImports; retry question.file.all failure
  | .error failure => forgetImports; throwThe Failure failure

/-- The index may be ahead of this process's imports, and knows of no later attribute. -/
private def isUsable (env : Environment) (name : Name) : Bool :=
  env.contains name && !Linter.isDeprecated env name

/-- Whether the calling tactic has any use for the lemma. -/
private def suitsCaller (caller? : Option String) (name : Name) : MetaM Bool := do
  let env ← getEnv
  match caller? with
  | some "grind" =>
    return !(env.getModuleIdxFor? name).any (Elab.Tactic.Grind.isGrindAnnotatedModule env)
  | some "simp" | some "simp_all" => return !(← Meta.getSimpTheorems).isLemma (.decl name)
  | _ => return true

private def onServer {α} (action : ClientM α) : ExceptT Failure MetaM α := ExceptT.mk action.run

private def Question.here (method : String) (params : Array (String × Value)) (waits : Bool) :
    ExceptT Failure MetaM Question := do
  -- First, so that the server checks the imports while Lean describes the file.
  discard <| onServer openImports
  return { method, params, file := ← describeFile (waitForProofs := waits) }

private def Question.about (method : String) (goal : MVarId) (params : Array (String × Value)) :
    ExceptT Failure MetaM Question := do
  -- Auxiliary lemmas are named after the theorem being proved.
  let proved := privateToUserName (← (getDeclNGen : CoreM _)).namePrefix
  let isPlanned := daps.blueprint.get (← getOptions) && !proved.isAnonymous
  Question.here method (waits := !(← inEditor)) <| params ++ #[("goal", .bin (← describeGoal goal)),
    ("theorem", if isPlanned then .str proved.toString else .nil)]

private def sourcePath : IO (String × Value) := do
  let folder ← IO.currentDir
  let folders := (← getSrcSearchPath).toArray.map fun path => .str (folder / path).toString
  return ("source_path", .array folders)

/-- The theorems most like the goal, each as `docs/protocol.md` describes a sibling. -/
def querySiblings (goal : MVarId) (count : Nat) : MetaM (Except Failure (Array Value)) :=
  ExceptT.run do
    let question ← Question.about "select" goal
      #[("caller", .str "daps_hammer"), ("siblings", .nat count), ← sourcePath]
    return ((← onServer (requestPage question 0 1)).field "siblings").asArray

/-- The usable lemmas whose names are most like `name`, which does not exist. -/
def queryNearest (name : String) (count : Nat) : MetaM (Array Name) := do
  let answer ← ExceptT.run do
    let question ← Question.here "nearest" #[("words", .str name)] (waits := false)
    onServer (requestPage question 0 count)
  let names := ((answer.toOption.getD .nil).field "names").asArray.map (·.asString.toName)
  return names.filter (isUsable (← getEnv))

/-- A likely premise in a built module that the file does not import. -/
structure Unimported where
  /-- Its full name. -/
  name : Name
  /-- The probability that the proof uses it. -/
  score : Float
  /-- Where it is declared. -/
  module : Name
  /-- From 1. -/
  line : Nat
  /-- As its source has it, or empty if an attribute made it. -/
  statement : String

/-- The best of those, or none while their index is being built. Only with `waits` may it wait. -/
def queryUnimported (goal : MVarId) (waits : Bool) : MetaM (Array Unimported) := do
  let answer ← ExceptT.run do
    let question ← Question.about "unimported" goal #[("waits", .bool waits), ← sourcePath]
    onServer (requestPage question 0 3)
  let env ← getEnv
  return ((answer.toOption.getD .nil).field "premises").asArray.filterMap fun
    | .array #[.str name, .float score, .str module, .int (.ofNat line), .str statement] =>
      -- Importing a second constant of a name is an error.
      if env.contains name.toName then none
      else some { name := name.toName, score, module := module.toName, line, statement }
    | _ => none

/-- How many imported declarations have `name` in their proof or body, and the first `count`. -/
partial def queryUsers (name : Name) (count : Nat) (retries := 1) : ClientM (Nat × Array Name) := do
  try
    let reply ← call "users" #[("context", ← openImports), ("id", .bin (nameId name)),
      ("count", .nat count), ("wait", .bool true), ("patience", .nat (← patience))]
    let .int (.ofNat total) := reply.field "total" | queryUsers name count
    return (total, (reply.field "names").asArray.map (·.asString.toName))
  catch failure : Failure =>
    forgetImports
    if retries == 0 then throwThe Failure failure else queryUsers name count 0

/--
DAPS's ranking for a goal, or why there is none. With `definitions` it has definitions and instances
beside the lemmas.
-/
def query (goal : MVarId) (config : Config) (definitions := false) :
    MetaM (Except Failure Ranking) := ExceptT.run do
  let env ← getEnv
  let optional (text? : Option String) : Value := text?.elim .nil .str
  let constants ← if definitions then describeConstants goal else pure .empty
  let question ← Question.about "select" goal #[("hint", optional config.hint),
    ("caller", optional config.caller), ("definitions", .bool definitions),
    ("constants", .bin constants)]
  let mut ranking : Ranking := {}
  -- Two imported modules may state the very same theorem.
  let mut seen : NameSet := {}
  let mut start := 0
  let isChoosy := config.caller.any (· != "daps_hammer")
  let mut count := min 20000 (config.maxSuggestions * (if isChoosy then 3 else 1) + 8)
  while ranking.premises.size < config.maxSuggestions do
    let page ← onServer <| requestPage question start count
    if let .str progress := page.field "progress" then
      ranking := { ranking with progress? := progress }
    let names := (page.field "names").asString.splitOn "\n"
    let reasons := (page.field "reasons").asString.splitOn "\n"
    let witnesses := (page.field "witnesses").asString.splitOn "\n"
    let traitBits := (page.field "traits").asBytes
    for text in names, score in (page.field "scores").asArray, reason in reasons,
        witness in witnesses, index in [:count] do
      if ranking.premises.size == config.maxSuggestions then break
      let name := text.toName
      if seen.contains name then continue
      seen := seen.insert name
      if isUsable env name && (← suitsCaller config.caller name) && (← config.filter name) then
        let witness? := if witness.isEmpty then none else some witness.toName
        let traits := Traits.ofBits (traitBits[index]?.getD 0)
        let premise : Premise := { name, score := score.asFloat, reason, witness?, traits }
        ranking := { ranking with premises := ranking.premises.push premise }
    unless (page.field "more").isTrue do break
    Core.checkInterrupted
    start := start + count
    count := min 20000 (8 * count)
  return ranking

/-- What to search for. -/
structure Search where
  /-- English, LaTeX, notation or part of a name. -/
  words : String
  /-- How many hits. -/
  count : Nat
  /-- Whether to find what a proof of the words will need. -/
  premises : Bool
  /-- Whether to give no answer until all docstrings are encoded. -/
  wait : Bool
  deriving FromJson

/-- The answer to a search. -/
structure Found where
  /-- Best first. -/
  hits : Array Premise
  /-- What the search had to do without. -/
  lack? : Option String
  /-- What the server is still doing, if there is no answer yet. -/
  progress? : Option String

/-- Searches the imports and what the open file has declared. -/
def querySearch (search : Search) : MetaM (Except Failure Found) := ExceptT.run do
  -- A lemma gets its docstring only once its proof is done.
  let question ← Question.here "search" (waits := true)
    #[("words", .str search.words), ("premises", .bool search.premises)]
  let page ← onServer <| requestPage { question with wait? := search.wait } 0 (search.count + 8)
  let text? (name : String) := if let .str text := page.field name then some text else none
  let lines (name : String) := (page.field name).asString.splitOn "\n"
  let mut hits : Array Premise := #[]
  for text in lines "names", score in (page.field "scores").asArray, reason in lines "reasons" do
    let name := text.toName
    if isUsable (← getEnv) name && hits.all (·.name != name) then
      hits := hits.push { name, score := score.asFloat, reason }
  return { hits := hits.take search.count, lack? := text? "lack", progress? := text? "progress" }

/-- A name that resolves to the constant here, whatever is open or bound locally. -/
def resolvingName (name : Name) : MetaM String := do
  let resolving := (← unresolveNameGlobalAvoidingLocals? name).getD (privateToUserName name)
  let tokens := Parser.getTokenTable (← getEnv)
  return resolving.toStringWithToken (isToken := fun word => (tokens.find? word).isSome)

/-- The selector that core registers by default. -/
def coreSelector : Selector := sineQuaNonSelector.filterGrindAnnotated.intersperse currentFile

private def coreRanking (goal : MVarId) (config : Config) : MetaM (Array Premise) := do
  let suggestions ← coreSelector.postFilter goal config
  -- Core's scores are no probabilities, and do not descend.
  return suggestions.mapIdx fun rank { name, .. } =>
    { name, score := 1 / (rank + 2).toFloat, reason := "from Lean's own selector" }

/-- Logs a message unless this declaration has one with that tag: `try?` asks many times. -/
private def logOnce (tag : Name) (severity : MessageSeverity) (text : String) : MetaM Unit := do
  unless (← Core.getMessageLog).toArray.any (·.data.hasTag (· == tag)) do
    log (.tagged tag m!"daps: {text}") severity

/-- The ranking that users get: DAPS's, or else core's with one warning that says why. -/
def rank (goal : MVarId) (config : Config) (definitions := false) : MetaM Ranking := do
  match ← query goal config definitions with
  | .ok ranking =>
    if ranking.progress?.isSome && ranking.premises.isEmpty then
      return { ranking with premises := ← coreRanking goal config }
    return ranking
  | .error failure =>
    logOnce `daps.fallback .warning s!"{failure.explain}. Using Lean's own selector for now."
    return { premises := ← coreRanking goal config }

/-- DAPS as a `Lean.LibrarySuggestions` selector. Scores are probabilities, in descending order. -/
def selector : Selector := fun goal config => do
  let ranking ← rank goal config
  if let some progress := ranking.progress? then
    logOnce `daps.progress .information s!"{progress}; the suggestions come from what is ready."
  return ranking.premises.map fun { name, score, .. } => { name, score }

end Daps
