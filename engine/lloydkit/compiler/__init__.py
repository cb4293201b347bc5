"""From Python functions to machine code: capture, tracing, caching and threads."""
