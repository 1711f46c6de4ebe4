from netrep.jobs import main

main(snakemake.params.job, snakemake.threads)
