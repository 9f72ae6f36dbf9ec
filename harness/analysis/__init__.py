"""Averages, significance tests, tables and figures, computed from cell records."""
