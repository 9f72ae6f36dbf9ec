"""Read corpus files, and divide their sentences into train, dev and test splits."""
