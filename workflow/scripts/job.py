import os
import sys

sys.path.append(os.environ.get("NETREP_HOME", ""))  # a conda environment has the libraries alone

from netrep.jobs import main

main(snakemake.params.job, snakemake.threads)
