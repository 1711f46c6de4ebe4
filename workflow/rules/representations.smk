# Each split fans out over the study's representations and seeds.


rule search_round:
    """Train some trials of a network's search for a few more epochs. The first round has all
    trials, and each later one the best of the round before. A network that is a classifier is
    searched on its representation.
    """
    input:
        split=netrep.parents("split"),
        representation=netrep.parents("representation"),
        rounds=netrep.parents("rounds"),
    output:
        trials=directory("results/search_rounds/{dataset}/{method}-{hash}"),
    log:
        "results/logs/search_rounds/{dataset}/{method}-{hash}.log",
    priority: netrep.priority
    group:
        netrep.group
    conda:
        "../../envs/netrep.yaml"
    threads: netrep.threads
    resources:
        **netrep.resources,
    params:
        job=netrep.job,
    script:
        "../scripts/search_round.py"


rule search:
    """Name a search's winner: the settings with the lowest loss on validation rows."""
    input:
        rounds=netrep.parents("rounds"),
    output:
        search=directory("results/searches/{dataset}/{method}-{hash}"),
    log:
        "results/logs/searches/{dataset}/{method}-{hash}.log",
    priority: netrep.priority
    localrule: True  # it only compares numbers
    conda:
        "../../envs/netrep.yaml"
    params:
        job=netrep.job,
    script:
        "../scripts/search.py"


rule represent:
    """Fit a representation on the training rows, and write a matrix for each part. One that is
    named `a+b` puts the matrices of its members side by side.
    """
    input:
        split=netrep.parents("split"),
        search=netrep.parents("search"),
        members=netrep.parents("members"),
    output:
        representation=directory("results/representations/{dataset}/{representation}-{hash}"),
    log:
        "results/logs/representations/{dataset}/{representation}-{hash}.log",
    priority: netrep.priority
    group:
        netrep.group
    conda:
        "../../envs/netrep.yaml"
    threads: netrep.threads
    resources:
        **netrep.resources,
    params:
        job=netrep.job,
    script:
        "../scripts/represent.py"
