"""A real Slurm of one node, in namespaces that give it only loopback, and its own /etc/slurm."""

import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

CONF = """
ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
JobAcctGatherParams=OverMemoryKill
MinJobAge={age}
MessageTimeout=2
KillWait=1
ReturnToService=2
GresTypes=gpu
NodeName=node NodeAddr=127.0.0.1 CPUs=8 RealMemory=40000 {gres}
PartitionName=cpu Nodes=node Default=YES MaxTime=2-00:00:00
PartitionName=accelerated Nodes=node MaxTime=01:00:00
PartitionName=secret Nodes=node Hidden=YES MaxTime=12:00:00
"""
START = """
hostname node
mount --bind etc /etc/slurm
mount --bind hosts /etc/hosts
ip link set lo up
ip address add 127.0.0.2/8 dev lo
(while true; do [ -e stopped ] || slurmctld -D || true; sleep 1; done) &
slurmd -D &
touch ready
wait
"""


@contextmanager
def cluster(folder: Path, gpus: bool, min_job_age=3600):
    """Yields the words to put before a command, so that it runs on the login node."""
    for name in "etc", "state", "spool":
        (folder / name).mkdir(parents=True)
    (folder / "etc/slurm.conf").write_text(
        CONF.format(folder=folder, age=min_job_age, gres="Gres=gpu:2" if gpus else "")
    )
    # Any two character devices pass for GPUs.
    (folder / "etc/gres.conf").write_text(
        "Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n" * gpus
    )
    (folder / "hosts").write_text("127.0.0.1 localhost node\n")
    spaces = ["--net", "--mount", "--uts", "--pid"]
    command = ["unshare", *spaces, "--mount-proc", "--kill-child", "sh", "-ec", START]
    with (folder / "output").open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        for _ in range(120):
            time.sleep(0.25)
            assert process.poll() is None, (folder / "output").read_text()
            if (folder / "ready").exists():
                first = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().strip()
                login = ["nsenter", "--target", first, *spaces]
                if (
                    "idle"
                    in subprocess.run([*login, "sinfo"], capture_output=True, text=True).stdout
                ):
                    break
        else:
            raise TimeoutError((folder / "output").read_text())
        yield login
    finally:
        process.kill()
        process.wait()


def submitted(login):
    """Every job so far, in order, as Slurm describes it."""
    listing = subprocess.check_output([*login, "scontrol", "--oneliner", "show", "jobs"], text=True)
    jobs = [
        dict(w.split("=", 1) for w in line.split() if "=" in w) for line in listing.splitlines()
    ]
    return sorted(jobs, key=lambda job: int(job["JobId"]))
