"""Weighted draws of rows, and the `Data` and `Cover` that initialisers see."""
