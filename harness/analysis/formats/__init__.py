"""Render tables as LaTeX, Markdown, CSV and HTML. Every format escapes user-defined names."""
