"""Train some trials of a search, by `netrep.training.rounds`."""

from netrep.running.scripts import run_job

run_job(snakemake.params.job, snakemake.log[0], snakemake.threads)
