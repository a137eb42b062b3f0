module

public import Lean.Environment
import all Lean.Environment

/-! The one use of the environment's private parts. -/

namespace Daps.Extract
open Lean

/--
The open file's top-level declarations after the first `skipped`, in order, without waiting for any.

Core's `getLocalConstantInfos` walks all earlier declarations again under each definition.
That takes seconds in a file with a large inductive type.
-/
public def declaredAfter (env : Environment) (skipped : Nat) : List AsyncConstantInfo :=
  let declared := env.asyncConstsMap.private
  let latest := declared.revList.take (declared.size - skipped)
  latest.foldl (fun infos one => one.constInfo :: infos) []

def sharedTail (one other : List AsyncConst) : Nat → Nat
  | 0 => 0
  | size + 1 => if unsafe ptrEq one other then size + 1 else sharedTail one.tail other.tail size

/-- How many of the open file's first declarations are the very same in both. -/
public def sharedDeclarations (one other : Environment) : Nat :=
  let (one, other) := (one.asyncConstsMap.private, other.asyncConstsMap.private)
  let size := min one.size other.size
  sharedTail (one.revList.drop (one.size - size)) (other.revList.drop (other.size - size)) size

end Daps.Extract
