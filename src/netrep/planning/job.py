"""One planned job: all that a process needs in order to run it."""

from netrep.planning.fingerprint import Code
from netrep.store.facts import Lineage
from netrep.store.settings import About, JobSettings, SearchedSettings, Stored

# The stages whose results may differ from run to run.
FITS = "search_round", "search", "represent", "classify"


class Needs(Stored):
    """What a job asks of the machine. For a fit, that comes from its method."""

    gpu: bool = False
    cores: bool = False  # more than one pay
    cost: int = 0  # as in `Method`


class Job(Stored):
    stage: str  # the name of its rule
    wildcards: dict[str, str]  # of that rule
    folder: str
    work: str  # a folder that outlives a stopped run; `call` gets it if it asks for `work`
    call: str  # "module:function"; it gets a folder to fill and `settings`, and returns a record
    settings: JobSettings
    named_parents: dict[str, list[str]]  # the folders that it reads, by the rule's names for them
    inputs: dict[str, str]  # source files, with their checksums
    modules: list[str]
    code: Code
    about: About
    needs: Needs
    lineage: Lineage

    @property
    def parents(self) -> list[str]:
        return [folder for folders in self.named_parents.values() for folder in folders]

    @property
    def shares_work(self) -> bool:
        """Tell whether other jobs use its work folder too, as all those of one search do."""
        return isinstance(self.settings, SearchedSettings)

    @property
    def title(self) -> str:
        return self.about.title or self.wildcards["source"]

    @property
    def label(self) -> str:
        """Return the title, with whatever tells this job from others of the same title."""
        about = self.about
        marks = {
            self.stage.replace("_", " "): self.stage not in ("represent", "classify"),
            "paper protocol": about.protocol == "paper",
            f"without {about.held_out}": bool(about.held_out),
            f"fold {about.fold}": about.fold > 0 and not about.held_out,
            f"seed {about.seed}": about.seed > 0,
        }
        shown = ", ".join(mark for mark, applies in marks.items() if applies)
        return f"{self.title} ({shown})" if shown else self.title
