"""Traits of a walker, such as height, build, pace and the regularity of their gait."""
