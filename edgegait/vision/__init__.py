"""From frames to tracked bodies."""
