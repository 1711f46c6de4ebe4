"""scikit-learn transformers from flows to a float32 matrix."""
