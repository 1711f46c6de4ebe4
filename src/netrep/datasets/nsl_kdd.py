"""Reads NSL-KDD's text files (Tavallaee et al., 2009)."""

from pathlib import Path
from typing import Any

import polars as pl

from netrep.datasets.numbers import with_numbers
from netrep.delimited import LINE, find_layout, read_cells
from netrep.errors import NetrepError

FEATURES = """
    duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot
    num_failed_logins logged_in num_compromised root_shell su_attempted num_root
    num_file_creations num_shells num_access_files num_outbound_cmds is_host_login is_guest_login
    count srv_count serror_rate srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate
    diff_srv_rate srv_diff_host_rate dst_host_count dst_host_srv_count dst_host_same_srv_rate
    dst_host_diff_srv_rate dst_host_same_src_port_rate dst_host_srv_diff_host_rate
    dst_host_serror_rate dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate
""".split()
TEXT = ["protocol_type", "service", "flag", "attack"]

# The publisher maps only the attacks of the training set. For the 17 others this is the common
# mapping, which gives Test+ 7,458 DoS, 2,421 probe, 2,754 R2L and 200 U2R rows.
FAMILIES = {
    "normal": "normal",
    "dos": "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm",
    "probe": "ipsweep mscan nmap portsweep saint satan",
    "r2l": """ftp_write guess_passwd imap multihop named phf sendmail snmpgetattack snmpguess spy
        warezclient warezmaster worm xlock xsnoop""",
    "u2r": "buffer_overflow httptunnel loadmodule perl ps rootkit sqlattack xterm",
}
FAMILY = {attack: family for family, attacks in FAMILIES.items() for attack in attacks.split()}


def run(out: Path, file: str, label: str) -> dict[str, Any]:
    if label not in ("label", "attack"):
        raise NetrepError("NSL-KDD's labels.name is `label` (families) or `attack`: choose one.")
    table = read_nsl_kdd(Path(file)).with_columns(label=label)
    table.write_parquet(out / "flows.parquet", compression="lz4")
    return {"rows": len(table)}


def read_nsl_kdd(path: Path) -> pl.DataFrame:
    """`label` is the family, and `attack` the name. The difficulty score is left behind."""
    layout = find_layout(path, ["protocol_type"])
    if layout.width not in (42, 43):
        raise NetrepError(
            f"{path} has {layout.width} columns, not NSL-KDD's 43: use the published .txt file."
        )
    cells = read_cells(path, layout)[:, :43]
    cells.columns = [LINE, *FEATURES, "attack"]
    table = with_numbers(path, cells, TEXT, None, layout.separator)
    table = table.with_columns(pl.col(TEXT).str.to_lowercase())
    table = table.with_columns(label=pl.col("attack").replace_strict(FAMILY, default=None))
    for line, attack in table.filter(pl.col("label").is_null()).select(LINE, "attack").iter_rows():
        raise NetrepError(
            f"{path}, line {line}: '{attack or ''}' is none of NSL-KDD's classes; "
            "the file is cut or changed, so get it again."
        )
    return table.drop(LINE).with_columns(file=pl.lit(str(path)))
