module

-- The last registration wins, so core's must come first whatever order users import in.
public import Lean.LibrarySuggestions.Default
public meta import Daps.Select.Query

/-! Makes DAPS the selector behind `grind +suggestions`, `simp? +suggestions` and `try?`. -/

/-- The registered form of `Daps.selector`. -/
@[library_suggestions]
public meta def Daps.registeredSelector : Lean.LibrarySuggestions.Selector := Daps.selector
