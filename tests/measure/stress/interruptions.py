"""kill -9 at random moments, and a disk that fills, during each command that writes."""

import random
import shutil
import time
from pathlib import Path

from stress import inputs
from stress.inputs import TINY, TINY_STRUCTURE, run, start

KILLS = 8
DISK_SHARES = (0.05, 0.3, 0.6, 0.95, 1.3)  # Of the whole result's size.

# The first fits the head that `annotate` uses.
COMMANDS = [
    f"fit-labels ../labels.csv {TINY} --epochs 3 --cache states -o head",
    f"fit-contacts ../small.pdb {TINY} --l1 0.01 -o head",
    f"embed ../many.fasta {TINY} --pooling none -o out.h5",
    f"embed ../many.fasta {TINY} --pooling none -o out.npz",
    f"embed ../many.fasta {TINY} --matrix -o out.h5",
    f"embed ../many.fasta {TINY} --matrix -o out.npz",
    f"contacts ../many.fasta {TINY} -o out.tsv",
    f"contacts ../few.fasta {TINY} --png maps -o out.h5",
    f"classify ../many.fasta -m {inputs.DATA}/tiny_families/esm_token -o out.csv",
    "annotate ../few.fasta --head ../fitted --top 2 --png pictures -o out.tsv",
    f"likelihood ../few.fasta {TINY} --per-residue -o out.tsv",
    f"score ../one.fasta {TINY} --png scan.png -o out.csv",
    f"tokenize ../small.pdb ../large.pdb {TINY_STRUCTURE} --latents -o out.h5",
]

Files = dict[Path, bytes]


def visible_files(folder: Path) -> Files:
    """Hidden files, journals and the cache are work in progress, and say so."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        path: (folder / path).read_bytes()
        for path in paths
        if not any(part.startswith(".") for part in path.parts)
        and ".resume" not in path.suffixes
        and path.name != "states"
    }


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def check_and_rerun(command: str, folder: Path, whole: Files, resume: bool) -> list[str]:
    left = visible_files(folder)
    faults = [f"{path} is partial" for path in left if left[path] != whole.get(path)]
    flag = " --resume" if resume and any(folder.glob("*.resume")) else ""
    again = run(f"plume {command}{flag}", folder)
    if again.status != 0 or visible_files(folder) != whole:
        faults.append(f"the rerun{flag} differs: {again.said}")
    return faults + [f"{path.name} is left over" for path in folder.rglob(".*")]


def kill(command: str, folder: Path, seconds: float) -> bool:
    process = start(f"exec plume {command}", folder)
    time.sleep(seconds)
    process.kill()
    return process.wait() < 0


def fill_disk(command: str, folder: Path, size: int) -> inputs.Ended:
    """Runs on a tmpfs of its own, whose files are then copied into `folder`."""
    disk = emptied(folder.parent / "disk")
    script = (
        f"mount -t tmpfs -o size={size} none {disk} && cd {disk} || exit 99; "
        f"plume {command}; status=$?; cp -a . {folder}; exit $status"
    )
    return run(f"unshare --map-root-user --mount bash -c '{script}'", folder)


def interruptions(top: Path) -> list[str]:
    (top / "labels.csv").write_text(inputs.label_table(1500, 0))
    (top / "many.fasta").write_text(inputs.fasta(1200, 80))
    (top / "few.fasta").write_text(inputs.fasta(12, 80))
    (top / "one.fasta").write_text(inputs.fasta(1, 200))
    (top / "small.pdb").write_text(inputs.pdb(200))
    (top / "large.pdb").write_text(inputs.pdb(20_000))
    chance, folder = random.Random(1), top / "out"
    faults: list[str] = []
    killed = filled = 0
    for command in COMMANDS:
        clean = run(f"plume {command}", emptied(folder))
        assert clean.status == 0, clean.said
        whole = visible_files(folder)
        if not (top / "fitted").exists():
            shutil.copytree(folder / "head", top / "fitted")
        found: list[str] = []
        for trial in range(KILLS):
            killed += kill(command, emptied(folder), chance.uniform(0, clean.seconds))
            found += check_and_rerun(command, folder, whole, resume=trial % 2 == 0)
        size = sum(path.stat().st_size for path in folder.rglob("*"))
        for trial, share in enumerate(DISK_SHARES):
            ended = fill_disk(command, emptied(folder), int(share * size))
            filled += ended.status == 1
            done = ended.status == 0 and visible_files(folder) == whole
            if not done and (ended.status != 1 or "No space left" not in ended.said):
                found.append(f"status {ended.status} on a full disk: {ended.said}")
            found += check_and_rerun(command, folder, whole, resume=trial % 2 == 0)
        faults += [f"{command}: {fault}" for fault in found]
    print(f"{len(COMMANDS)} commands: {killed} killed, {filled} out of space, {len(faults)} faults")
    return faults
