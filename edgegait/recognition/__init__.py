"""Compares embeddings with the gallery, and decides who a visitor is."""
