"""Choosing k: the sweep over it, the criteria, and silhouettes."""
