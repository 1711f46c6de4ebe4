"""Meter a bundle of captures, by `netrep.capture.meter`."""

from netrep.running.scripts import run_job

run_job(snakemake.params.job, snakemake.log[0], snakemake.threads)
