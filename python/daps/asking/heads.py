"""Parts of the patterns that find where a declaration starts in Lean's text."""

MODIFIER = r"(?:private|protected|public|nonrec|noncomputable)\b"
# Attributes and modifiers. Unbounded, a text of nothing else would take quadratic time.
LEAD = rf"(?:@\[[^\]]{{0,999}}+\]\s*)?(?:{MODIFIER}\s+){{0,5}}"
# The keyword, the name and its universes.
NAMED = r"(?:theorem|lemma)\s+(?P<name>[^\s:(\[{⦃]+?)(?:\.\{[^}]*\})?(?![^\s:(\[{⦃])"
THEOREM = rf"(?:{NAMED}|example\b)"
ANY_KEYWORD = r"(?:theorem|lemma|example|instance|def|abbrev)\b"
