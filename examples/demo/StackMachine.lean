/-!
A compiler whose correctness resists a direct induction. In this folder, with a model set:

    daps prove StackMachine.lean --strategy lemma

The code for a subterm runs on a stack that is not empty, and more code follows it. The statement
below says nothing of either, so its induction hypothesis is of no use. This one does:

    run (compile e ++ rest) stack = run rest (e.value :: stack)

The model's part is to find that. The search can then prove it, and the theorem from it.
-/

inductive Operator where
  | plus
  | times

def Operator.apply : Operator → Nat → Nat → Nat
  | .plus, a, b => a + b
  | .times, a, b => a * b

inductive Formula where
  | number (n : Nat)
  | binary (operator : Operator) (left right : Formula)

def Formula.value : Formula → Nat
  | .number n => n
  | .binary operator left right => operator.apply left.value right.value

inductive Instruction where
  | push (n : Nat)
  | combine (operator : Operator)

/-- It fails if an operator finds fewer than two values. -/
def run : List Instruction → List Nat → Option (List Nat)
  | [], stack => some stack
  | .push n :: rest, stack => run rest (n :: stack)
  | .combine operator :: rest, a :: b :: stack => run rest (operator.apply a b :: stack)
  | .combine _ :: _, _ => none

def compile : Formula → List Instruction
  | .number n => [.push n]
  | .binary operator left right => compile right ++ compile left ++ [.combine operator]

theorem compile_correct (e : Formula) : run (compile e) [] = some [e.value] := by
  sorry
