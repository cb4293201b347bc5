"""How a centre is found. Each rule has a file, and a line in `catalogue.py`."""
