"""The window of `phitrack annotate`. All state and undo live in the project; this package shows and edits it."""
