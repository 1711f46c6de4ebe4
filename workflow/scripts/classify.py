"""Fit one model, by `job` or `committee` in `netrep.classifiers`."""

from netrep.running.scripts import run_job

run_job(snakemake.params.job, snakemake.log[0], snakemake.threads)
