# Snakemake loads this by itself, and it overrides --profile. So it names no executor and no cores.
keep-going: true # one failing model does not cost the others
# A job's folder is whole or absent. So whatever is there counts, though its run was killed or
# another job of its bundle failed.
ignore-incomplete: true
keep-incomplete: true
# Code, settings and library versions are in the folders' names, each for its own jobs alone.
rerun-triggers: [mtime]
force-use-threads: true # a rule only waits for its script, which is a process of its own
scheduler: greedy # the solver takes longer than most jobs
quiet: [rules, host]
