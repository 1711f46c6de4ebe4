from netrep.outcome import evaluate

evaluate(snakemake.params.study)
