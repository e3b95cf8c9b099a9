"""Finds the bodies in a frame: background, masks and the person test."""
