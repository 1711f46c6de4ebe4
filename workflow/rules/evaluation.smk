# A study gathers its models into metrics, winners and a report. These rules run on the login node.


rule plan:
    """Store which models a study has now, and remove the results of its earlier plan."""
    output:
        plan="results/studies/{study}/plan-{hash}.json",
    log:
        "results/logs/studies/{study}/plan-{hash}.log",
    priority: 100
    localrule: True
    conda:
        "../../envs/netrep.yaml"
    params:
        study=netrep.study_as_json,
    script:
        "../scripts/plan.py"


rule evaluate:
    """Turn the stored scores into metrics, link each dataset's winner, and write the report."""
    input:
        plan=lambda wildcards: netrep.plan_file(wildcards.study),
        # A model for each of the study's datasets x representations x classifiers, seeds and folds.
        models=lambda wildcards: expand(MODEL, zip, **netrep.cells(wildcards.study)),
        audits=lambda wildcards: netrep.remade_if_spoilt(netrep.study(wildcards.study).audits),
        # The splits, representations and searches, which the report and scoring read.
        needed=lambda wildcards: netrep.remade_if_spoilt(netrep.study(wildcards.study).needed),
    output:
        metrics=report("results/studies/{study}/metrics.csv", category="{study}"),
        summary="results/studies/{study}/summary.csv",
        recalls="results/studies/{study}/recalls.csv",
        leads="results/studies/{study}/leads.csv",
        datasets="results/studies/{study}/datasets.json",
        winners=directory("results/studies/{study}/best"),
        page=report("results/studies/{study}/report.html", category="{study}"),
        figures=directory("results/studies/{study}/report"),
    log:
        "results/logs/studies/{study}/metrics.log",
    localrule: True
    conda:
        "../../envs/netrep.yaml"
    script:
        "../scripts/evaluate.py"


# Each study's name is a target.
for name in netrep.studies:

    rule:
        name:
            name
        input:
            lambda wildcards, name=name: netrep.targets([name], workflow.dag_settings.targets),
