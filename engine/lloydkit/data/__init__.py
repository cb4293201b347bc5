"""The user's data, and the few operations that algorithms ask of it."""
