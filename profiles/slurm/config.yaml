# The account and the partitions are set under `cluster:` in the config.
executor: slurm
jobs: 100 # in the queue at a time
cores: 4 # the most that one job, or one bundle of cheap jobs, asks for
local-cores: 2 # for downloads and reports, on the login node
retries: 3 # each with twice the memory and time
latency-wait: 60 # a shared file system may show a file late
slurm-status-command: squeue # sacct hangs without accounting, and misses an outside scancel
slurm-init-seconds-before-status-checks: 10
slurm-jobname-prefix: netrep
