"""Download one published file, by `netrep.datasets.download`."""

from netrep.running.scripts import run_job

run_job(snakemake.params.job, snakemake.log[0], snakemake.threads)
