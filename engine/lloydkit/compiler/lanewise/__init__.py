"""Runs a function of two rows on a batch of rows at once, one in each lane.

Each number that depends on the rows becomes a vector, and scratch arrays hold vectors. Where the
lanes disagree about a branch, both sides run in turn under masks. Indices, shapes and the bounds of
`range` must be the same for all rows.
"""
