from netrep.evaluation.study import write_results

write_results(snakemake.params.study)
