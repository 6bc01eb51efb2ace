"""Prints what `plume evaluate` does, for the labels of each protein's nearest training proteins.

nearest_labels.py TABLE.tsv EMBEDDINGS.npz SPLIT NEIGHBOURS

EMBEDDINGS.npz has every row's mean embedding under its id, as from `plume embed`. A label's score
is the mean over the neighbours of their cosine, or of 0 if they lack it. Needs pandas and
scikit-learn.
"""

import sys

import numpy as np
import pandas as pd
from common import Array
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler, normalize


def fmax(truth: Array, scores: Array) -> float:
    best = 0.0
    for threshold in np.arange(1, 100) / 100:
        predicted = (scores >= threshold).sum(1)
        found = ((scores >= threshold) * truth).sum(1)
        if found.any():
            precision = (found[predicted > 0] / predicted[predicted > 0]).mean()
            best = max(best, 2 / (1 / precision + 1 / (found / truth.sum(1)).mean()))
    return best


def area(truth: Array, scores: Array) -> float:
    """A true label with a score of 0 counts as missed."""
    scored = scores > 0
    if not truth[scored].any():
        return 0
    return float(
        average_precision_score(truth[scored], scores[scored]) * truth[scored].sum() / truth.sum()
    )


def main(path: str, embeddings: str, split: str, neighbours: str) -> None:
    table, arrays = pd.read_csv(path, sep="\t"), np.load(embeddings)
    labels = MultiLabelBinarizer().fit_transform(table.labels.str.split(";"))
    means = np.stack([arrays[name] for name in table.id])
    train, test = (table.split == "train").to_numpy(), (table.split == split).to_numpy()
    means = normalize(StandardScaler().fit(means[train]).transform(means))
    cosines = means[test] @ means[train].T
    cosines *= cosines >= np.sort(cosines)[:, [-int(neighbours)]]
    truth, scores = labels[test], cosines @ labels[train] / int(neighbours)
    macro = np.mean([area(truth[:, c], scores[:, c]) for c in np.flatnonzero(truth.any(0))])
    print(f"Fmax\t{fmax(truth, scores):.4f}\nmicro AUPR\t{area(truth, scores):.4f}")
    print(f"macro AUPR\t{macro:.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
