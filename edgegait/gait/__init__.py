"""Turns one body's masks into gait cycles, templates and an embedding."""
