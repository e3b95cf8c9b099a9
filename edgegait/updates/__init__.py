"""Signed releases on a door: download, slots, self-test and rollback."""
