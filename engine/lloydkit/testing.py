"""Checks for plugin authors. Each raises `AssertionError` with a counterexample."""

from .interfaces.checks import check_initializer, check_metric, check_stopping_rule

__all__ = ["check_initializer", "check_metric", "check_stopping_rule"]
