"""Whole pieces against each other: other versions, duplicates and copied passages."""
