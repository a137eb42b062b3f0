module

public import Lean.Environment
import all Lean.Environment

/-! The one use of the environment's private parts. -/

/--
The open file's top-level declarations, in order, without waiting for any of them.

Core's `getLocalConstantInfos` walks all earlier declarations again under each definition.
That takes seconds in a file with a large inductive type.
-/
public def Daps.Extract.declaredSoFar (env : Lean.Environment) : List Lean.AsyncConstantInfo :=
  env.asyncConstsMap.private.revList.foldl (fun infos declared => declared.constInfo :: infos) []

/-- True only if both have the very same declarations of the open file. It takes no time. -/
public def Daps.Extract.declareTheSame (one other : Lean.Environment) : Bool :=
  unsafe ptrEq one.asyncConstsMap.private.revList other.asyncConstsMap.private.revList
