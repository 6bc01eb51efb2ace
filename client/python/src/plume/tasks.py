from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from plume.errors import SequenceError
from plume.inputs import Entry, Inputs, read_inputs
from plume.jobs import Job, Runner, Tensors, for_each
from plume.values import Annotations, Array, Classes, ContactMap, Pairs, Scores, StructureTokens

Long = Literal["window", "full", "truncate", "refuse"]
Pooling = Literal["mean", "cls", "none"]
DataType = Literal["float32", "float16"]
Scoring = Literal["masked-marginals", "wt-marginals"]


def _choose(option: str, given: str, choices: Any, prefix: str) -> str:
    """The name that plume.v1 has for it."""
    if str(given).lower().replace("_", "-") not in get_args(choices):
        raise ValueError(f"{option} is {given!r}; give one of {', '.join(get_args(choices))}")
    return f"{prefix}_{str(given).upper().replace('-', '_')}"


class Tasks(Runner):
    """The methods that Model and Client share.

    `sequences` is one protein, which gives one result; a list or any other iterable, which gives a
    list; or a dict or the path of a FASTA file, which gives a dict. A protein is a string, or
    Biopython's Seq or SeqRecord.
    """

    _model = ""

    def _request(self, long: Long, **fields: Any) -> dict[str, Any]:
        return {
            "model": self._model,
            "long_policy": _choose("long", long, Long, "LONG_POLICY"),
            **fields,
        }

    @for_each
    def embed(
        self,
        *,
        pooling: Pooling = "mean",
        layers: int | Sequence[int] = (),
        dtype: DataType | type[np.floating] = "float32",
        long: Long = "window",
    ) -> Job[Array]:
        """[D], or [L, D] without pooling, and a leading axis for several layers."""
        request = self._request(
            long,
            pooling=_choose("pooling", pooling, Pooling, "POOLING"),
            layers=[] if layers is None else np.ravel(layers).tolist(),
            data_type=_choose(
                "dtype", str(getattr(dtype, "__name__", dtype)), DataType, "DATA_TYPE"
            ),
        )
        return Job("Embed", request, lambda _, tensors: tensors["embeddings"])

    @for_each
    def logits(self, *, long: Long = "window") -> Job[Array]:
        """[L, 33], or [L, 64] for ESM C, with columns in the order of ESM's vocabulary."""
        request = self._request(long, logits=True, omit_embeddings=True)
        return Job("Embed", request, lambda _, tensors: tensors["logits"])

    @for_each
    def contacts(self, *, long: Long = "window") -> Job[ContactMap]:
        """[L, L] probabilities, NaN for a pair that no window holds."""

        def pick(_: Any, tensors: Tensors) -> ContactMap:
            contacts = tensors["contacts"].view(ContactMap)
            contacts.title = "Contacts"
            return contacts

        return Job("PredictContacts", self._request(long), pick)

    @for_each
    def top_pairs(
        self, *, count: int | None = None, min_separation: int = 6, long: Long = "window"
    ) -> Job[Pairs]:
        """The `count` most probable contacts, by default as many as there are residues."""
        request = self._request(long, top={"count": count, "min_separation": min_separation})
        return Job("PredictContacts", request, lambda _, t: Pairs(t["pairs"], t["probabilities"]))

    @for_each
    def classify(self, *, long: Long = "window") -> Job[Classes]:
        """The outputs of a fine-tuned model's classifier."""

        def pick(result: Any, tensors: Tensors) -> Classes:
            names = list(result.tensors[0].column_labels)
            return Classes(names, tensors["class_logits"], tensors.get("class_probabilities"))

        return Job("Classify", self._request(long), pick)

    @for_each
    def log_probabilities(self) -> Job[Array]:
        """[L]: ln p of each residue when it alone is masked. They sum to the pseudo-likelihood."""
        return Job(
            "ScoreProteins", {"model": self._model}, lambda _, tensors: tensors["log_probabilities"]
        )

    @for_each
    def annotate(self, *, head: str = "", top: int = 0, residues: int = 5) -> Job[Annotations]:
        """The `top` most probable labels, by default those that reach their thresholds."""
        request = {"head": head and str(head), "top": top, "residues": residues}
        return Job("Annotate", request, lambda result, _: Annotations(result.annotations))

    def score(
        self,
        wild_type: Any,
        variants: Iterable[str] | None = None,
        *,
        offset: int = 1,
        method: Scoring = "masked-marginals",
    ) -> Scores:
        """By variant, such as "A24G" or "A24G:K30R". With none given, every substitution.

        `wild_type` is one protein, in any of the forms of `sequences`.
        """
        if isinstance(variants, str):
            raise TypeError("give a list of variants, not one string")
        proteins = list(islice(read_inputs(wild_type, ids_as_keys=True).entries, 2))
        if len(proteins) != 1:
            raise ValueError("give exactly one protein as the wild type")
        request = {
            "model": self._model,
            "variants": [] if variants is None else list(variants),
            "offset": offset,
            "method": _choose("method", method, Scoring, "SCORING_METHOD"),
        }
        if variants is not None and not request["variants"]:
            return Scores()
        job = Job("ScoreVariants", request, lambda result, _: result, "wild_type")
        (result,) = self._collect(job, Inputs(proteins))

        scored = result.variant_scores
        errors = {i: s.error.message for i, s in enumerate(scored) if s.error and s.error.code}
        if errors:
            raise SequenceError(
                errors, [None if i in errors else s.score for i, s in enumerate(scored)]
            )
        scores = Scores((each.variant, each.score) for each in scored)
        scores.title = f"{proteins[0].key or 'Substitutions'}  ({method})"
        scores.wild_type, scores.offset = result.residues, offset
        return scores

    def tokenize(
        self, backbones: Iterable[ArrayLike], residue_numbers: Iterable[Sequence[int]] | None = None
    ) -> list[StructureTokens]:
        """Each backbone is [L, 3, 3]: N, CA and C in angstroms, with NaN for a missing atom."""
        arrays = [np.asarray(backbone, np.float32) for backbone in backbones]
        if any(array.shape[1:] != (3, 3) for array in arrays):
            raise ValueError("give a list of backbones, each of shape [L, 3, 3]")
        numbers = [()] * len(arrays) if residue_numbers is None else residue_numbers
        inputs = Inputs(
            [
                Entry(
                    i,
                    {
                        "coordinates": array.ravel().tolist(),
                        "residue_numbers": [] if given is None else list(given),
                    },
                )
                for i, (array, given) in enumerate(zip(arrays, numbers, strict=True))
            ]
        )
        inputs.total = len(arrays)
        job = Job(
            "TokenizeStructure",
            {"model": self._model, "latents": True},
            lambda _, t: StructureTokens(t["tokens"], t["latents"]),
            "backbones",
        )
        tokens: list[StructureTokens] = self._collect(job, inputs)
        return tokens
