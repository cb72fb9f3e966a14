"""What is needed to draw results: their notes and barlines, and HTML for notebooks."""
