"""A term in a field of a declaration is an entry: one number, kept in runs."""

from typing import NamedTuple

from daps.jit import Array

# Where a term stands. WHOLE is a name's last component in one piece. TITLE is a docstring's bold
# words, and LEAD its first sentence. For a definition, CONCLUSION and CONTEXT are of its body.
NAME, SPACE, WHOLE, TITLE, LEAD, DOC, CONCLUSION, CONTEXT, MODULE, FORMULA = range(10)
FIELDS = 10
# An entry is a term's number, or in postings a row, above the field.
FIELD_BITS = 4
FIELD_MASK = 15


class Runs(NamedTuple):
    """The entries of each row. A row that is not to be found has none."""

    entries: Array
    start: Array
    stop: Array


class Table(NamedTuple):
    """The entries of each term, or of each of some rows."""

    entries: Array
    start: Array
