"""Rendered people and scenes, for the demo, the self-test, training and tests."""
