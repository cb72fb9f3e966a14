"""Patterns of a piece: finding them, and keeping them as records."""
