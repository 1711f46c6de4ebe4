"""Fit or join one representation, by `job` or `join` in `netrep.representations`."""

from netrep.running.scripts import run_job

run_job(snakemake.params.job, snakemake.log[0], snakemake.threads)
