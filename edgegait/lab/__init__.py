"""Training and evaluation. Nothing here runs in the service."""
