# Files to split flow tables. netrep.plan says what each job does; these stages need nothing else.

for stage in ("generate", "meter", "label", "read", "split"):

    rule:
        name:
            stage
        input:
            netrep.parents(stage),
        output:
            directory(FOLDERS[stage] + "/{id}"),
        log:
            log_of(FOLDERS[stage] + "/{id}"),
        threads: 1 if stage in ("generate", "meter") else 4
        params:
            job=netrep.fields(stage),
        script:
            "../scripts/job.py"
