"""Generate the demo's traffic, by `netrep.datasets.demo.generate`."""

from netrep.running.scripts import run_job

run_job(snakemake.params.job, snakemake.log[0], snakemake.threads)
