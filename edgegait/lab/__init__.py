"""Training, evaluation and rendered walkers. Nothing here runs in the service."""
