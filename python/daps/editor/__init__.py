"""DAPS in the editor, for a project that does not require it."""
