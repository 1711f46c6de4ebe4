# Snakemake loads this by itself, and it overrides --profile. So it names no executor and no cores.
keep-going: true # one failing model does not cost the others
rerun-incomplete: true
scheduler: greedy # the solver takes longer than most jobs
quiet: [rules, host]
