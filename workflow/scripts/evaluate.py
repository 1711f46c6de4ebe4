"""Evaluate one study and write its report, by `netrep.report.build`."""

from netrep.running.scripts import evaluate

evaluate(snakemake.input.plan, snakemake.log[0])
