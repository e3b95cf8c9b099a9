"""Sources of frames, and the ring buffer between them and the pipeline."""
