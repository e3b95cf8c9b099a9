"""Follows bodies from frame to frame, and gathers their masks and faces into visits."""
