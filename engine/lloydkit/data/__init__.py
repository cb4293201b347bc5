"""Input checks, the `Space` that a metric works in, and a `Table` for each container."""
