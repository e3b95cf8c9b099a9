"""A door's side of a fleet: its keys, commands and share of the roster."""
