"""The baselines: each job as a competent user writes it, with the same libraries."""
