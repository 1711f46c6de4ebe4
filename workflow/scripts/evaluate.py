from netrep.report.build import write_study

write_study(snakemake.params.study)
