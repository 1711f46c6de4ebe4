# From files to split flow tables. netrep.inputs and netrep.plan say what each job does.


rule download:
    """Fetch a published file into data_dir, if it is not there. The output is only a marker."""
    output:
        temp(directory(FOLDERS["download"] + "/{id}")),
    log:
        log_of(FOLDERS["download"] + "/{id}"),
    localrule: True
    params:
        job=netrep.fields("download"),
    script:
        "../scripts/job.py"


for stage in ("generate", "meter", "label", "read", "split"):

    rule:
        name:
            stage
        input:
            # A download leaves the reader's name as it was, so it is no reason to read again.
            ancient(netrep.parents(stage)) if stage == "read" else netrep.parents(stage),
        output:
            directory(FOLDERS[stage] + "/{id}"),
        log:
            log_of(FOLDERS[stage] + "/{id}"),
        threads: 4 if stage in ("read", "split") else 1
        params:
            job=netrep.fields(stage),
        script:
            "../scripts/job.py"
