"""Search hyperparameters on dev data, and apply the results to a study."""
