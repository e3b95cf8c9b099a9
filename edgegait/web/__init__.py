"""The installer's page."""
