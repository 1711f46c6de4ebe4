"""The classifiers that scikit-learn lacks, and the job that fits any classifier."""
