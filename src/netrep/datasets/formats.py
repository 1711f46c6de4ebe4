"""Which module reads each format of table. Planning needs this without loading any of them."""

READERS = {
    "table": "table",
    "nsl-kdd": "kdd",
    "kdd99": "kdd",
    "unsw-nb15": "unsw_nb15",
    "cse-cic-ids2018": "cse_cic_ids2018",
    "iscx2012": "iscx2012",
}


def reader_of(format: str) -> str:
    """Return the reader as "module:function"."""
    return f"netrep.datasets.{READERS[format]}:run"
