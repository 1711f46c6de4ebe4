"""The published datasets' files: where they come from, and their checksums.

A checksum guards a download only. It never refuses a file that a user placed by hand.
"""

from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote


class Download(NamedTuple):
    url: str
    sha256: str  # of the file as it is stored
    gunzip: bool = False  # where only the contents' checksum is known


NSL_KDD = {
    "KDDTrain+.txt": "1b86d2f957b33082081bba410fe129b475efebcc13c9014c3f447c8271aadf95",
    "KDDTrain+_20Percent.txt": "7ea86479faab5ca2190b7f18b4982fb058ce5bf2b46e0e1017d0d9ef90f9c16e",
    "KDDTest+.txt": "fa46b0935342616aa83b7c2578db355b6a7aaabbc492248172c7a1e8b7ab8f84",
    "KDDTest-21.txt": "746993ac9e25868827cacf09eab450050a2a1056e1ce48a1ad39f5dc801d531d",
}
CIC_DAYS = {
    "Wednesday-14-02": "acff8bc61376ee031d80878ee6099e0b1a87a1bd711d8068298421418c9f8147",
    "Thursday-15-02": "fa2947a8256d81ee9103ae16139d62d0e17aa23e696ee80d9e76fb51c01c9c4b",
    "Friday-16-02": "1a4919faa0c49c7af97230b0c2d076eba23ee6dd81103a3801d51ac316355d8b",
    "Thuesday-20-02": "7287a4d7740a1dddbf330ceb2beb6a4889d33ba63674558a68b5eb50d16711df",
    "Wednesday-21-02": "a5f4a1c2689e0aa6566c03a58466de9c407c0be0cbd3cc69306544026611be04",
    "Thursday-22-02": "da33c927018274f9d49b145baa00e4ce0526c25b3b890b34c489e247b5e24544",
    "Friday-23-02": "d0a7f5059d9823b6e9b392b759e306481a3502d190dea7a1b5502ae079ea069b",
    "Wednesday-28-02": "f15e2a12304446058a0186c8ad67de2bd15735a9ba5c70c9a1f4c4242ab06771",
    "Thursday-01-03": "b0534c5d7d8b41e03df71c6966c995d116a8ed28e61f377c8b14cdf5d28f4edf",
    "Friday-02-03": "d96f38e7496aba83475031e6fb8c6fdf1abf6aa1b71325a917798f3c7de93de1",
}
CIC_FILES = {f"{day}-2018_TrafficForML_CICFlowMeter.csv": sha for day, sha in CIC_DAYS.items()}
CIC_URL = "https://cse-cic-ids2018.s3.ca-central-1.amazonaws.com/" + quote(
    "Processed Traffic Data for ML Algorithms/"
)
NSL_URL = "https://raw.githubusercontent.com/defcom17/NSL_KDD/master/"

# By folder and name below data_dir.
DOWNLOADS = {
    **{f"nsl-kdd/{n}": Download(NSL_URL + quote(n), sha) for n, sha in NSL_KDD.items()},
    **{f"cse-cic-ids2018/{n}": Download(CIC_URL + n, sha) for n, sha in CIC_FILES.items()},
    "kdd99/kddcup.data_10_percent.gz": Download(
        "https://ndownloader.figshare.com/files/5976042",
        "8045aca0d84e70e622d1148d7df782496f6333bf6eb979a1b0837c42a9fd9561",
    ),
    "kdd99/kddcup.data.gz": Download(
        "https://ndownloader.figshare.com/files/5976045",
        "3b6c942aa0356c0ca35b7b595a26c89d343652c9db428893e7494f837b274292",
    ),
    "kdd99/corrected": Download(
        "https://kdd.ics.uci.edu/databases/kddcup99/corrected.gz",
        "547dfb9c0f0dc1d9944219ec79e851191faebaeb8acbfa1cd171c418397052a4",
        gunzip=True,
    ),
}
# By folder below data_dir. Their publishers ask for a form or a login.
BY_HAND = {
    "iscx2012": "https://www.unb.ca/cic/datasets/ids.html",
    "unsw-nb15": "https://research.unsw.edu.au/projects/unsw-nb15-dataset",
}


def below(file: str | Path, data_dir: str) -> str:
    """Return a file's name as the tables above have it, or '' if it lies outside `data_dir`."""
    path, root = Path(file), Path(data_dir).expanduser()
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else ""
