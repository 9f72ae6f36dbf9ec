"""A method converts a cell of the grid into the jobs that compute its result."""
