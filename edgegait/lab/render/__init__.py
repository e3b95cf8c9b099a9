"""Rendered walkers: video whose every truth is known."""
