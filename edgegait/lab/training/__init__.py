"""Trains and exports the two networks. Needs the `train` extra."""
