"""Trains and exports the gait, mask and person networks. It needs the `train` extra."""
