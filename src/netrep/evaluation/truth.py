"""What is known of a part's rows, in the forms that metrics need."""

from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from netrep.evaluation.bootstrap import Bootstrap
from netrep.splitting.dividing import EPISODE_GAP
from netrep.store.records import SplitRecord

FEWEST_GROUPS = 10  # an interval from fewer says little


class Truth:
    def __init__(self, labels: pl.DataFrame, split: SplitRecord) -> None:
        self.labels, self.split = labels, split
        self.is_binary = split.task == "binary"
        # Those that training lacked come last.
        self.classes = split.classes + sorted(set(labels["target"].unique()) - set(split.classes))
        self.y = labels["target"].cast(pl.Enum(self.classes)).to_physical().to_numpy().astype(int)
        self.is_attack, self.is_new = ~labels["normal"].to_numpy(), labels["new"].to_numpy()
        self.is_unseen = ~labels["seen"].to_numpy()
        self.normal_classes = np.isin(split.classes, split.normal)

    @cached_property
    def groups(self) -> tuple[str, np.ndarray]:
        """Return the kind of group that is resampled, and each row's group.

        That is the kind that the split kept whole; or a finer one, where those are too few.
        """
        block = pl.col("time") // EPISODE_GAP
        kinds = {
            "files": (["files"], pl.col("file").rank("dense")),
            "five minutes": (["files", "time"], block),
            "equal rows": (["files", "time", "groups"], pl.col("twin")),
        }
        for name, (methods, expression) in kinds.items():
            groups = self.labels.select(expression).to_series()
            is_usable = not groups.has_nulls() and groups.n_unique() >= FEWEST_GROUPS
            if self.split.by in methods and is_usable:
                return name, groups.to_numpy()
        return "rows", np.arange(len(self.y))

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.groups[1])

    @cached_property
    def attacks(self) -> list[tuple[str, np.ndarray, np.ndarray | None]]:
        """Return each attack's name, its rows, and, where there are times, each row's episode."""
        rows = self.labels.with_row_index().filter(~pl.col("normal")).sort("attack", "time")
        episode = (pl.col("time").diff() > EPISODE_GAP).fill_null(False).cum_sum()
        return [
            (
                str(name),
                part["index"].to_numpy(),
                None if part["time"].has_nulls() else part.select(episode)["time"].to_numpy(),
            )
            for (name,), part in rows.group_by("attack", maintain_order=True)
        ]


def truth_of(part: str, *splits: str) -> Truth:
    """Return what is known of a split's part. Several splits' parts are joined end to end."""
    return _truth(
        part, splits, tuple(Path(split, "record.json").stat().st_ctime_ns for split in splits)
    )


@lru_cache(16)
def _truth(part: str, splits: tuple[str, ...], _made: tuple[int, ...]) -> Truth:
    tables, before = [], 0
    for split in splits:
        trained = pl.read_parquet(
            Path(split, "train.labels.parquet"), columns=["attack"], glob=False
        )
        is_new = ~pl.col("normal") & ~pl.col("attack").is_in(trained["attack"].unique().implode())
        labels = pl.read_parquet(Path(split, f"{part}.labels.parquet"), glob=False)
        tables.append(labels.with_columns(pl.col("twin") + before, new=is_new))
        before += len(labels)
    return Truth(pl.concat(tables), SplitRecord.read(splits[0]))
