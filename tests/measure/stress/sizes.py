"""Inputs just past each stated limit, and each reader at ten times the usual size."""

import gzip
import os
import zipfile
from collections.abc import Callable
from pathlib import Path

import openpyxl
from common import serve

from stress import inputs
from stress.inputs import DATA, TINY, TINY_STRUCTURE, run

MIB = 1 << 20
MEMORY_CAP_KIB = 4 << 20  # Of address space.
QUICK_SECONDS = 10
WILD_TYPE = inputs.protein(100, 0)
SCORE = f"plume score one.fasta {TINY} --method wt-marginals -o out.tsv --variants"


def write_gzipped(path: Path, line: bytes, mib: int) -> None:
    """Just over `mib`. Joined gzip files are one gzip file."""
    path.write_bytes(gzip.compress(line * (MIB // len(line))) * mib + gzip.compress(line))


def write_past_limits(folder: Path) -> None:
    (folder / "one.fasta").write_text(f">wt\n{WILD_TYPE}\n")
    write_gzipped(folder / "table.gz", b"A1C,0.5\n", 2048)
    write_gzipped(folder / "structure.gz", b"REMARK  padding\n", 1024)
    for name, mib in (("table.csv", 2048), ("structure.pdb", 1024)):
        (folder / name).write_text("mutant\n")
        os.truncate(folder / name, mib * MIB + 1)
    (folder / "row.csv").write_text("mutant\n" + "A" * 4 * MIB + "\n")
    with zipfile.ZipFile(folder / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/workbook.xml", b" " * (512 * MIB + 1))
    (folder / "header.fasta").write_text(">" + "h" * 65537 + "\nMKT\n")
    for name, residues in (("text", MIB + 1), ("residues", 65537), ("map", 8193)):
        (folder / f"{name}.fasta").write_text(">a\n" + "A" * residues + "\n")
    (folder / "many.csv").write_text("mutant\n" + "A1C\n" * 2_000_000)
    (folder / "label.csv").write_text(inputs.label_table(20, 0).replace("a1", "a" * 1025))


def limits(top: Path) -> list[str]:
    folder = top / "limits"
    folder.mkdir()
    write_past_limits(folder)
    with serve(str(DATA / "tiny"), "--max-message-mib", "1") as server:
        remote = f"--server {server.address} --retry-seconds 0"
        cases = [
            ("table", f"{SCORE} table.csv", "limit of 2048 MiB"),
            ("gzipped table", f"{SCORE} table.gz", "limit of 2048 MiB"),
            ("piped table", f"{SCORE} - < <(cat table.gz)", "limit of 2048 MiB"),
            ("row", f"{SCORE} row.csv", "over 4 MiB"),
            ("workbook", f"{SCORE} book.xlsx", "limit of 512 MiB"),
            ("structure", f"plume tokenize structure.pdb {TINY_STRUCTURE}", "limit of 1024 MiB"),
            ("gzipped structure", f"plume tokenize structure.gz {TINY_STRUCTURE}", "1024 MiB"),
            ("header", f"plume embed header.fasta {TINY}", "limit of 65536 bytes"),
            ("sequence's text", f"plume embed text.fasta {TINY}", "1048576 characters"),
            ("residues", f"plume embed residues.fasta {TINY}", "--max-residues"),
            ("result", f"plume contacts map.fasta {TINY} -o out.h5", "--max-result-mib"),
            ("label", f"plume fit-labels label.csv {TINY} -o head", "a label is over"),
            ("message", f"plume score one.fasta {remote} --variants many.csv", "larger than max"),
        ]
        faults = []
        for name, command, message in cases:
            ended = run(f"ulimit -v {MEMORY_CAP_KIB}; {command}", folder)
            print(f"{name}: refused in {ended.seconds:.2f} s and {ended.mib:.0f} MiB")
            slow = ended.seconds > QUICK_SECONDS and "piped" not in name
            if ended.status != 1 or message not in ended.said or slow:
                faults.append(f"{name}: status {ended.status}: {ended.said[-300:]}")
    return faults


def write_workbook(path: Path, rows: int) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for variant in ["mutant", *inputs.variants(rows, WILD_TYPE)]:
        sheet.append([variant, 0.5])
    book.save(path)


def variant_table(rows: int) -> str:
    return "mutant\n" + "\n".join(inputs.variants(rows, WILD_TYPE))


def growth(top: Path) -> list[str]:
    folder = top / "growth"
    folder.mkdir()
    (folder / "one.fasta").write_text(f">wt\n{WILD_TYPE}\n")
    (folder / "labels.csv").write_text(inputs.label_table(100, 0))
    assert run(f"plume fit-labels labels.csv {TINY} --epochs 1 -o head", folder).status == 0

    def text(make: Callable[[int], str]) -> Callable[[Path, int], object]:
        return lambda path, size: path.write_text(make(size))

    tokenize = f"plume tokenize {TINY_STRUCTURE} -o out.h5"
    readers = [
        ("in.fasta", 20_000, text(lambda n: inputs.fasta(n, 8)), f"plume embed {TINY} -o out.npz"),
        (
            "labels.csv",
            20_000,
            text(lambda n: inputs.label_table(n, 9)),
            "plume evaluate --head head",
        ),
        ("variants.csv", 50_000, text(variant_table), SCORE),
        ("variants.xlsx", 20_000, write_workbook, SCORE),
        ("in.pdb", 9_000, text(inputs.pdb), tokenize),
        ("in.cif", 9_000, text(inputs.mmcif), tokenize),
    ]
    faults = []
    for name, size, write, command in readers:
        runs = []
        for factor in (1, 10):
            write(folder / name, factor * size)
            repeats = [run(f"{command} {name}", folder) for _ in range(3)]
            assert repeats[0].status == 0, repeats[0].said
            runs.append(min(repeats, key=lambda ended: ended.seconds))
        usual, large = runs
        time, memory = large.seconds / usual.seconds, large.mib / usual.mib
        print(
            f"{name}, {size} to {10 * size}: {large.seconds:.2f} s ({time:.1f} times), "
            f"{large.mib:.0f} MiB ({memory:.1f} times)"
        )
        if time > 15 or memory > 10:
            faults.append(f"{name} grows faster than its size")
    return faults
