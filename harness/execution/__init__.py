"""Run jobs on Ray actors, or in this process."""
