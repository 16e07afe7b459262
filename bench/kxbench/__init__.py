"""Kx's benchmark: Kx and its peers, in one process on one card."""
