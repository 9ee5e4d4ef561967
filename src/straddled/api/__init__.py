"""The Python calls: one function for each job. The commands and the estimator are shells over these."""
