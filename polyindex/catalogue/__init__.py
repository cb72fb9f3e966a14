"""A collection's thematic catalogue: each piece's themes as incipits, and the other works that have them."""
