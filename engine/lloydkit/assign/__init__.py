"""How rows get their labels. Each strategy has a file, and `tuning.py` picks one."""
