import Daps

/-! Lean's own library is enough to try DAPS. Open this file in an editor, or run `make demo`. -/

/-- The sum `0 + 1 + ⋯ + n`. -/
def triangle : Nat → Nat
  | 0 => 0
  | n + 1 => triangle n + (n + 1)

theorem triangle_succ (n : Nat) : triangle (n + 1) = triangle n + (n + 1) := rfl

-- Lemmas of the library.
example (xs ys : List Nat) : (xs ++ ys).reverse.length = ys.length + xs.length := by
  daps_select 5
  rw [List.length_reverse, List.length_append, Nat.add_comm]

-- Lemmas of this file, saved or not.
theorem triangle_le_succ (n : Nat) : triangle n ≤ triangle (n + 1) := by
  daps_select 5
  rw [triangle_succ]
  exact Nat.le_add_right _ _

-- A hint says what you have in mind.
example (a b c : Nat) (h : a ∣ b) : a ∣ Nat.gcd (b * c) b := by
  daps_select 5 "gcd"
  exact Nat.dvd_gcd (Nat.dvd_trans h (Nat.dvd_mul_right b c)) h

-- Lean's own tactics now take their suggestions from DAPS.
example (n : Nat) : triangle n ≤ triangle (n + 2) := by
  grind +suggestions

-- The hammer closes the goal, and offers a proof to keep.
example (a b c : Nat) (h : a ∣ b) (k : a ∣ c) : a ∣ Nat.gcd b c := by
  daps_hammer

#daps_status
