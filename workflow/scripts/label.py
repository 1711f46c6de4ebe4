"""Label metered flows, by `labels`, `by_rules` or `by_iscx` in `netrep.capture`."""

from netrep.running.scripts import run_job

run_job(snakemake.params.job, snakemake.log[0], snakemake.threads)
