"""Thousands of synthetic walkers with several days each, for training and calibration."""
