"""What one tracked person's passing amounts to."""
