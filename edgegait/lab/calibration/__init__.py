"""Fits the calibrators on episodes at randomised doors, with people who were not trained on."""
