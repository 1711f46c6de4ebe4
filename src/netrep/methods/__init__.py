"""The catalog of methods, users' own methods, and how either becomes an estimator."""
