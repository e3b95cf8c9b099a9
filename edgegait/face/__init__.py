"""Face detection, tracking and embedding."""
