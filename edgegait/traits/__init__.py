"""What a walk is like."""
