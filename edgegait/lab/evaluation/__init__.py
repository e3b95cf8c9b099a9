"""The protocols behind each figure in docs/accuracy.md."""
