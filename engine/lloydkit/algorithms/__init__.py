"""The algorithms. They reach rows only through the data layer's operations."""
