"""Parts of the patterns that find where a declaration starts in Lean's text."""

MODIFIER = r"(?:private|protected|public|nonrec|noncomputable)\b"
# Attributes and modifiers.
LEAD = rf"(?:@\[[^\]]*\]\s*)?(?:{MODIFIER}\s+)*"
# The keyword, the name and its universes.
NAMED = r"(?:theorem|lemma)\s+(?P<name>[^\s:(\[{⦃]+?)(?:\.\{[^}]*\})?(?![^\s:(\[{⦃])"
THEOREM = rf"(?:{NAMED}|example\b)"
ANY_KEYWORD = r"(?:theorem|lemma|example|instance|def|abbrev)\b"
