"""Prints the Spearman correlation of Plume's scores with a table's column `score`.

variants.py MODEL WILD_TYPE.fasta TABLE.csv [--time]

With --time it also times a full scan by Plume, as a whole command, and by a warm transformers loop.
Needs pandas, scipy, and for --time torch and transformers.
"""

import io
import subprocess
import sys
import time

import pandas as pd
from common import PLUME, read_sequences


def score(model: str, fasta: str, *flags: str) -> pd.DataFrame:
    table = subprocess.check_output([PLUME, "score", fasta, "-m", model, *flags], text=True)
    return pd.read_csv(io.StringIO(table), sep="\t")


def compare_scans(name: str, fasta: str) -> pd.DataFrame:
    import torch
    from transformers import AutoTokenizer, EsmForMaskedLM

    torch.set_grad_enabled(False)
    model, tokenizer = EsmForMaskedLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    tokens = tokenizer(read_sequences(fasta)[0], return_tensors="pt")["input_ids"]
    model(tokens)
    start = time.perf_counter()
    logits = {
        site: model(tokens.index_fill(1, torch.tensor(site), 32)).logits[0, site]
        for site in range(1, tokens.shape[1] - 1)
    }
    middle = time.perf_counter()
    scan = score(name, fasta)
    print(f"seconds: transformers {middle - start:.1f}, Plume {time.perf_counter() - middle:.1f}")
    ids = tokenizer.get_vocab()
    theirs = [float(logits[int(m[1:-1])][[ids[m[0]], ids[m[-1]]]].diff()) for m in scan.mutant]
    print(f"largest difference of a score: {(scan.plume_score - theirs).abs().max():.1e}")
    return scan


if __name__ == "__main__":
    model, fasta, table = sys.argv[1:4]
    if "--time" in sys.argv:
        scored = pd.read_csv(table).merge(compare_scans(model, fasta), "left", "mutant")
    else:
        scored = score(model, fasta, "--variants", table)
    print(f"Spearman {scored.score.corr(scored.plume_score, method='spearman'):.4f}")
