"""Reads KDD99 (Stolfo et al., 1999) and NSL-KDD (Tavallaee et al., 2009), as text or ARFF."""

from pathlib import Path

import polars as pl

from netrep.datasets.families import by_name, with_classes
from netrep.datasets.text import convert
from netrep.errors import NetrepError
from netrep.io.delimited import find_layout
from netrep.store.facts import TableFacts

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
# mapping, which gives NSL-KDD's Test+ 7,458 DoS, 2,421 probe, 2,754 R2L and 200 U2R.
FAMILIES = {
    "normal": "normal",
    "anomaly": "anomaly",  # all that the ARFF files say
    "dos": "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm",
    "probe": "ipsweep mscan nmap portsweep saint satan",
    "r2l": """ftp_write guess_passwd imap multihop named phf sendmail snmpgetattack snmpguess spy
        warezclient warezmaster worm xlock xsnoop""",
    "u2r": "buffer_overflow httptunnel loadmodule perl ps rootkit sqlattack xterm",
}


def run(out: Path, file: str, label: str | None) -> TableFacts:
    path = Path(file)
    layout = find_layout(path, ["protocol_type"])
    if len(layout.names) not in (42, 43) and (label or len(layout.names) != 41):
        raise NetrepError(
            f"{path} has {len(layout.names)} columns, not 42 or 43: use the published file."
        )
    layout = layout._replace(names=[*FEATURES, "attack", "difficulty"][: len(layout.names)])

    def finish(table: pl.DataFrame) -> pl.DataFrame:
        table = with_classes(table, path, pl.col("attack"), by_name(FAMILIES), label)
        return table.drop("difficulty", strict=False)

    return convert(out, path, layout, finish, TEXT)
