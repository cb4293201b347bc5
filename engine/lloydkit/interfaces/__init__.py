"""The ways in for other tools: estimators, plots and the command line."""
