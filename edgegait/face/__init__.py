"""Faces: finding, following and comparing them."""
