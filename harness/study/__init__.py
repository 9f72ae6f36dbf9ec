"""The study schema, its loading and validation, and the planner."""
