"""Point sets to patterns."""
