module

public import Lean.Elab.Term.TermElabM
import Daps.Hammer.Run
import Lean.Elab.Util
import Lean.Parser.Term

/-!
What a model or an agent has written is not trusted. Elaborating it could run code long before the
kernel sees a proof, so it is screened between parsing and running.
-/

namespace Daps
open Lean Elab Hammer

/-- The starts of the keywords that run code or another program, or read a file. -/
def bannedWords : List String := ["run_", "by_elab", "eval%", "include_", "compile_", "native_",
  "bv_decide", "bv_check", "from_lrat", "plausible", "polyrith", "with_panel_widgets", "dbg_trace",
  "@["]

/-- Whole keywords that evaluate their argument, or only hold Lean up. -/
def bannedTactics : List String :=
  ["trace", "success_if_fail_with_msg", "pi_lower_bound", "pi_upper_bound", "sleep"]

/-- Has the kernel run compiled code, or has code run where none is expected. -/
def bannedNames : List String := ["ofReduceBool", "ofReduceNat", "reduceBool", "reduceNat",
  "trustCompiler", "unsafeIO", "unsafeEIO", "unsafeBaseIO", "unsafeCast"]

/-- The first parts of the options that only steer the elaborator's search, or print. -/
def harmlessOptions : List Name := [`maxHeartbeats, `synthInstance, `simprocs, `backward, `pp]

/-- Options that guard Lean against running out of stack or memory. -/
def boundedOptions : List Name := [`maxRecDepth, `exponentiation.threshold]

def maxBound : Nat := 10000

/-- The parser recurses on brackets, and a model that repeats itself may open thousands. -/
def maxNesting : Nat := 200

def wordOf (stx : Syntax) : String := stx.getAtomVal.trimAscii.copy

/-- A command in the guise of a tactic, such as `#eval` or `#loogle`. -/
def isCommand (word : String) : Bool := word.startsWith "#" && word.length > 3

def isConfiguration (stx : Syntax) : Bool :=
  stx.getKind matches .str .. && stx.getKind.getString!.contains "onfig"

/-- A tactic evaluates its configuration, and some fields are programs. Literals are safe. -/
partial def isLiteral : Syntax → Bool
  | .ident _ _ name _ => name.eraseMacroScopes != `native
  | stx@(.node _ kind parts) =>
    let isPlain := [nullKind, groupKind, numLitKind, scientificLitKind, hygieneInfoKind,
      ``Parser.Term.dotIdent, ``Parser.Term.optEllipsis, ``Parser.Term.hygienicLParen,
      ``«term[_]»].contains kind
    let isOccurrences := kind == ``Parser.Term.app && stx[0].isOfKind ``Parser.Term.dotIdent
      && [`pos, `neg].contains stx[0][1].getId
    (isPlain || isOccurrences || isConfiguration stx
      || kind.toString.startsWith "Lean.Parser.Term.structInst") && parts.all isLiteral
  | _ => true

def isHarmless (setting : Syntax) : Bool :=
  let name := setting[1].getId.eraseMacroScopes
  harmlessOptions.contains name.getRoot
    || boundedOptions.contains name && setting[3].isNatLit?.any (· ≤ maxBound)

/-- How to name the node to its writer, if it is refused. -/
def offence? (stx : Syntax) : Option String :=
  if let .ident _ _ name _ := stx then
    bannedNames.find? fun banned => name.components.contains (.mkSimple banned)
  else if stx.isOfKind ``Parser.Term.unsafe then "unsafe"
  else if wordOf stx[0] == "set_option" then
    if isHarmless stx then none else s!"set_option {stx[1].getId}"
  else if isConfiguration stx && !isLiteral stx then
    some (stx.reprint.getD "config").trimAscii.copy
  else (stx.getArgs.map wordOf).find? fun word =>
    isCommand word || bannedTactics.contains word
      || bannedWords.any fun (start : String) => word.startsWith start

def isWritten (stx : Syntax) : Bool := stx.getHeadInfo matches .original ..

/-- A project's macro may run code of its own, but must not make code of its arguments. -/
partial def screenExpansions (stx : Syntax) (depth : Nat) : TermElabM Unit := do
  stx.getArgs.forM (screenExpansions · depth)
  if depth == 0 || stx.isAtom || stx.isIdent || stx.getKind.getRoot == `Lean then return
  let env ← getEnv
  if (macroAttribute.getEntries env stx.getKind).isEmpty then return
  let expanded? ← try liftMacroM (Macro.expandMacro? stx) catch _ => pure none
  let some expanded := expanded? | return
  let runsArgument (part : Syntax) := part.getArgs.any (·.find? isWritten |>.isSome)
    && !isConfiguration part && (offence? part).any (!·.startsWith "set_option")
  if (expanded.find? runsArgument).isSome then
    throwErrorAt stx "this macro is refused: it runs its argument as code"
  screenExpansions expanded (depth - 1)

/-- Fails on what would run code, read a file or switch a check off, however deep it stands. -/
public def screen (stx : Syntax) : TermElabM Unit := do
  if let some found := stx.find? (offence? · |>.isSome) then
    throwErrorAt found "`{(offence? found).get!}` is refused: it may run code, read files or \
      switch a check off"
  screenExpansions stx 3

/-- Parses text that is not trusted, from `start` on, and does not screen it yet. -/
public def parseUntrusted (parser : Parser.ParserFn) (text : String)
    (start : String.Pos.Raw := 0) : CoreM Syntax := do
  let (_, deepest) := text.foldl (init := (0, 0)) fun (depth, deepest) char =>
    match char with
    | '(' | '[' | '{' | '⟨' => (depth + 1, max deepest (depth + 1))
    | ')' | ']' | '}' | '⟩' => (depth - 1, deepest)
    | _ => (depth, deepest)
  if deepest > maxNesting then throwError "its brackets nest deeper than {maxNesting}"
  parseOrFail parser text start

/-- Parses and screens. -/
public def parseScreened (parser : Parser.ParserFn) (text : String) : TermElabM Syntax := do
  let stx ← parseUntrusted parser text
  screen stx
  return stx

end Daps
