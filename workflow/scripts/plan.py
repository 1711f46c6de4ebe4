from netrep.layout import replace_plan

replace_plan(snakemake.params.study, snakemake.output[0])
