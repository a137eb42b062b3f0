module

public import Daps.Editor.Hole
public import DapsTools.Frontend
import Daps.Prove.Main
import Daps.Prove.Screen
import Daps.Extract.Steps
import Lean.Elab.Binders
import Lean.Elab.SyntheticMVars

/-! The goals that scripts and agents ask about: given as text, or at a position of a file. -/

public section

namespace Daps
open Lean Meta Elab Editor

/-- A goal as text. -/
structure GoalText where
  /-- A proposition. With `isSignature`: binders, a colon, a proposition, and any `:= …`. -/
  statement : String
  /-- Which of the two. -/
  isSignature : Bool
  /-- Lean cannot read all that it prints. With this, such parts are left out. -/
  isLenient : Bool
  /-- For each binder that is a hypothesis, whether its name may be used. -/
  hypotheses : Array Bool
  /-- The name that it was given, as written. -/
  name : Option String
  deriving FromJson

private def signatureParser : Parser.Parser :=
  Parser.Command.declSig >> Parser.optional (Parser.symbol " := " >> Parser.termParser)

private partial def universesIn (stx : Syntax) (isLevel := false) : List Name :=
  let isLevel := isLevel || stx.isOfKind ``Parser.Term.type || stx.isOfKind ``Parser.Term.sort
  if stx.isIdent && isLevel then [stx.getId] else stx.getArgs.toList.flatMap (universesIn · isLevel)

/-- Text has no `universe` command before it. -/
private def withUniverses {α} (stx : Syntax) (action : TermElabM α) : TermElabM α := do
  Term.setLevelNames (universesIn stx).eraseDups
  action

/-- The statement, and how many of its binders stood before the colon. -/
private def elabStatement (goal : GoalText) : TermElabM (Expr × Nat) := do
  unless goal.isSignature do
    let stx ← parseScreened (Parser.categoryParserFn `term) goal.statement
    return (← withUniverses stx <| Term.withSynthesize (Term.elabType stx), 0)
  let signature := (← parseUntrusted (Parser.node nullKind signatureParser).fn goal.statement)[0]
  screen signature
  withUniverses signature <| Term.withSynthesize <|
    Term.elabBinders signature[0].getArgs fun binders => do
    let target ← Term.withSynthesize (Term.elabType signature[1][1])
    return (← mkForallFVars binders target, binders.size)

private def GoalText.toGoal (goal : GoalText) : TermElabM MVarId := do
  let elaborate := elabStatement goal
  let (statement, binders) ← if goal.isLenient then elaborate else Term.withoutErrToSorry elaborate
  let statement ← Term.levelMVarToParam (← instantiateMVars statement)
  if !goal.isLenient && statement.hasMVar then
    throwError "the goal has a part that Lean cannot infer:{indentExpr statement}"
  let (_, whole) ← (← mkFreshExprSyntheticOpaqueMVar statement).mvarId!.introNP binders
  goal.hypotheses.foldlM (init := whole) fun goal isNamed =>
    return (← if isNamed then goal.intro1P else goal.intro1).2

/-- A place for goals in the current state. -/
def currentSpot : MetaM Spot :=
  return { context := { ← CommandContextInfo.save with }, before := ← getEnv, goals := pure [] }

/-- The same place, with this goal. -/
def Editor.Spot.withGoal (spot : Spot) (goal : GoalText) : Spot :=
  { spot with goals := return [← goal.toGoal.run'] }

/-- The command as the editor's code takes it. -/
def Replayed.elaborated (replayed : Replayed) : Elaborated :=
  { stx := replayed.command, trees := replayed.trees.toArray
    before := replayed.before.commandState.env }

/-- A point of a file's text. -/
structure FilePosition where
  /-- The file's path. -/
  source : String
  /-- Its text, saved or not. -/
  text : String
  /-- From 1. -/
  line : Nat
  /-- From 0, in characters. With none: the line's first `sorry`, or else its first tactic. -/
  column : Option Nat
  deriving FromJson

/-- The text that was last asked about, and its commands so far. -/
abbrev Progress := IO.Ref (String × Array Replayed)

/-- The commands up to the one that has `stop`. Those above the first change are not run again. -/
private def replayUpTo (progress : Progress) (input : Parser.InputContext) (stop : String.Pos.Raw) :
    Command.CommandElabM (Array Replayed) := do
  let (text, (earlier, done)) := (input.fileMap.source, ← progress.get)
  let same := text.firstDiffPos earlier
  -- The parser ends a command only once it has seen the start of the next.
  let mut done := if text == earlier then done
    else (done.takeWhile (·.after.parserState.pos < same)).pop
  repeat
    if done.back?.any fun last => last.isLast || stop < last.after.parserState.pos then break
    let state ← (done.back?.map (·.after)).getDM (startReplay input)
    done := done.push (← replayCommand input state)
  progress.set (text, done)
  return done

/-- Each `sorry` of the file that stands for a proof, as the fields of `daps.Gap`. -/
def FilePosition.gaps (place : FilePosition) (progress : Progress) :
    Command.CommandElabM (Array Json) := do
  let input := Parser.mkInputContext place.text place.source
  let done ← replayUpTo progress input input.fileMap.source.rawEndPos
  done.flatMapM fun replayed => do
    let holes ← replayed.elaborated.holes.filterM fun hole => hole.isProof.catchExceptions fun _ =>
      pure true
    if holes.isEmpty then return #[]
    -- A problem may open namespaces that are not built, and need none of them.
    let followsError ← replayed.after.commandState.messages.toList.anyM fun message =>
      return message.severity == .error && !(← message.data.toString).startsWith "unknown namespace"
    holes.mapM fun hole => do
      let { line, column } := input.fileMap.toPosition hole.range.start
      let name := privateToUserName (hole.spot.context.parentDecl?.getD `example)
      let hasError ← (hole.spot.run (Prove.hasError ·.head!)).catchExceptions fun _ => pure true
      return json% [$name, $line, $(column + 1), $hasError, $followsError]

/-- The goals at a position. A `sorry` that has run several times has several. -/
def FilePosition.spots (place : FilePosition) (progress : Progress) :
    Command.CommandElabM (Array Spot) := do
  let input := Parser.mkInputContext place.text place.source
  let map := input.fileMap
  let (start, next) := (map.lineStart place.line, map.ofPosition ⟨place.line + 1, 0⟩)
  let line := String.Pos.Raw.extract map.source start next
  let indentation := (line.takeWhile (· == ' ')).copy.length
  let position := map.ofPosition ⟨place.line, place.column.getD indentation⟩
  let done ← replayUpTo progress input position
  let failure {α} : Command.CommandElabM α := do
    let errors := done.back?.elim [] (·.after.commandState.messages.toList)
    let nearest? := errors.findRev? fun message =>
      message.severity == .error && message.pos.line ≤ place.line
    throwError "no goal is open at line {place.line} of {place.source}. Give a position inside a \
      proof, such as that of a `sorry`{nearest?.elim m!"" fun error =>
        m!". Line {error.pos.line} has an error: {error.data}"}"
  let some replayed := done.findRev? (·.command.getPos?.any (· ≤ position)) |>.bind fun found =>
      if found.isLast then done.pop.back? else found
    | failure
  let command := replayed.elaborated
  let isAsked (range : Syntax.Range) := if place.column.isSome then range.contains position true
    else start ≤ range.start && range.start < next
  if let some hole := command.holes.find? (isAsked ·.range) then return hole.spots
  let first? := (stepsOf replayed.command replayed.trees).find? (isAsked ·.range)
  let lineEnd : String.Pos.Raw := ⟨start.byteIdx + line.trimAsciiEnd.utf8ByteSize⟩
  let positions := if place.column.isSome then [position]
    else [first?.elim position (·.range.start), lineEnd]
  for spot in positions.filterMap (command.spotAt? map) do
    let isOpen ← (spot.run fun goals => do isProp (← goals.head!.getType)).toBaseIO
    if isOpen matches .ok true then return #[spot]
  failure

end Daps
