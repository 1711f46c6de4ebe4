# Each representation fans out over the study's classifiers.

MODEL = "results/models/{dataset}/{representation}/{classifier}-{hash}"


rule classify:
    """Fit a classifier on a representation, and store its scores of the held-out rows. A vote
    or a hybrid joins the stored scores of its members instead.
    """
    input:
        split=netrep.parents("split"),
        representation=netrep.parents("representation"),
        search=netrep.parents("search"),
        members=netrep.parents("members"),
    output:
        model=directory(MODEL),
    log:
        "results/logs/models/{dataset}/{representation}/{classifier}-{hash}.log",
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
        "../scripts/classify.py"
