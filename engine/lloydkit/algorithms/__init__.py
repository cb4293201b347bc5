"""The driver, each algorithm beside its own state, and the result that they all give."""
