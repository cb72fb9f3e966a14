"""The default search: voice-led words vote for places, and alignment with the stored notes ranks them."""
