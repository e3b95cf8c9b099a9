"""From cycles to a name."""
