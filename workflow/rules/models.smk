rule represent:
    """Fit a representation on the training rows, and apply it to every part."""
    input:
        netrep.parents("represent"),
    output:
        directory(FOLDERS["represent"] + "/{id}"),
    log:
        log_of(FOLDERS["represent"] + "/{id}"),
    # Networks take longest, so they start first; several at once beat one on many threads.
    priority: 1
    threads: lambda wildcards: netrep.threads(wildcards.id, workflow.cores)
    params:
        job=netrep.fields("represent"),
    script:
        "../scripts/job.py"


rule classify:
    """Fit a classifier, and score the validation and test rows."""
    input:
        netrep.parents("classify"),
    output:
        directory(FOLDERS["classify"] + "/{id}"),
    log:
        log_of(FOLDERS["classify"] + "/{id}"),
    params:
        job=netrep.fields("classify"),
    script:
        "../scripts/job.py"
