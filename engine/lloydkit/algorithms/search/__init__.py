"""Searches beyond the local minimum that Lloyd's iteration ends in."""
