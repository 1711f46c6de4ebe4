"""Store one study's plan, by `netrep.store.plans`."""

from netrep.running.scripts import store_plan

store_plan(snakemake.params.study, snakemake.output.plan, snakemake.log[0])
