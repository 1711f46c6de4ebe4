"""Name the winner of a search, by `netrep.training.search`."""

from netrep.running.scripts import run_job

run_job(snakemake.params.job, snakemake.log[0], snakemake.threads)
