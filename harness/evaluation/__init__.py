"""Tasks, and the metrics that score them."""
