"""plume.Model, from the installed wheel, against the command and a server."""

import filecmp
import gzip
import itertools
import pickle
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import plume
import pytest
from Bio import SeqIO
from numpy.testing import assert_equal
from safetensors.numpy import load_file
from support import COMMAND, DATA, RECORDED, ROOT, TINY, sequence, serve

FASTA = ROOT / "docs/examples/proteins.fasta"
RELEASE = DATA / "release_1"
UBIQUITIN = sequence("ubiquitin")


@pytest.fixture(scope="module")
def model():
    return plume.Model(TINY)


def run(*arguments):
    subprocess.run([COMMAND, *arguments, "-m", TINY], check=True)


def test_outputs_match_transformers(model):
    for name, actual in (
        ("layers", model.embed(UBIQUITIN, pooling="none", layers=np.arange(4))),
        ("contacts", model.contacts(UBIQUITIN)),
    ):
        np.testing.assert_allclose(actual, RECORDED[f"ubiquitin/{name}"], atol=1e-4, strict=True)


@pytest.mark.parametrize("precision", ["float32", "int8"])
@pytest.mark.parametrize("method", ["embed", "contacts"])
def test_the_bits_are_the_commands(tmp_path, method, precision):
    run(method, FASTA, "--precision", precision, "-o", tmp_path / "out.npz")
    results = getattr(plume.Model(TINY, precision=precision, threads=1, device="cpu"), method)(
        FASTA
    )
    assert {k: v.tobytes() for k, v in results.items()} == {
        k: v.tobytes() for k, v in np.load(tmp_path / "out.npz").items()
    }


def test_every_method_gives_what_a_client_gets():
    backbone = load_file(DATA / "structure_outputs.safetensors")["numbered/coordinates"].copy()
    backbone[3] = np.nan
    calls = {
        TINY: [
            lambda m: m.embed([UBIQUITIN, "M"], pooling="none", layers=[0, -1], dtype="float16"),
            lambda m: m.embed("MKT", layers=1, dtype=np.float16),
            lambda m: m.logits({"a": UBIQUITIN}),
            lambda m: m.contacts(FASTA),
            lambda m: m.top_pairs([UBIQUITIN, "MKT"]),
            lambda m: m.log_probabilities("MKTAY"),
            lambda m: m.score("MKTAY", offset=-2),
            lambda m: m.score("MKTAY", np.array(["K2L", "WT"]), method="wt-marginals"),
            lambda m: m.annotate("MKWWW", top=2).to_pandas().to_dict(),
            lambda m: [
                (x.width, list(x.capabilities), x.checksum) for x in m.models() if x.name == TINY
            ],
        ],
        str(DATA / "tiny_families/esm_sequence"): [lambda m: m.classify(UBIQUITIN)],
        str(DATA / "tiny_structure"): [
            lambda m: m.tokenize([backbone], [np.arange(len(backbone))])
        ],
    }
    head = RELEASE / "label_head"
    with (
        serve("--model", ",".join(list(calls)[1:]), "--head", head) as address,
        pytest.warns(plume.SequenceWarning, match="N, CA"),
    ):
        for name, methods in calls.items():
            local = plume.Model(name, heads=[head] if name == TINY else [])
            for call in methods:
                assert_equal(call(local), call(plume.Client(address, model=name)))


def test_every_form_of_input(model, tmp_path, monkeypatch):
    records = list(SeqIO.parse(FASTA, "fasta"))
    texts = {record.id: str(record.seq) for record in records}
    named = {name: model.embed(text) for name, text in texts.items()}
    monkeypatch.chdir(tmp_path)
    (tmp_path / "proteins").write_bytes(gzip.compress(FASTA.read_bytes().replace(b"\n", b"\r\n")))
    for given in (
        texts,
        FASTA,
        str(FASTA),
        "proteins",
        SeqIO.to_dict(records),
        SeqIO.index(str(FASTA), "fasta"),
    ):
        assert_equal(model.embed(given), named)
    strings = list(texts.values())
    for given in (
        records,
        SeqIO.parse(FASTA, "fasta"),
        pd.Series(texts),
        np.array(strings, "S"),
        Counter(strings),
    ):
        assert_equal(model.embed(given), list(named.values()))
    for given in (records[0], records[0].seq):
        assert_equal(model.embed(given), named["ubiquitin"])
    assert model.embed([]) == [] and model.embed({}) == {}
    assert model.score(ROOT / "docs/examples/ubiquitin.fasta") == model.score(records[0])


def test_what_is_no_sequence_is_not_read_as_one(model):
    with pytest.raises(plume.SequenceError) as raised:
        model.embed([None, "MKT", float("nan"), pd.NA, FASTA, str(FASTA), "M\ud800", ">a\nMK"])
    assert list(raised.value.errors) == [0, 2, 3, 4, 5, 6, 7]
    assert "give the file's path" in raised.value.errors[7]
    assert_equal(raised.value.results, [None, model.embed("MKT"), *[None] * 6])
    with pytest.raises(FileNotFoundError, match="missing.fasta"):
        model.embed("missing.fasta")
    with pytest.raises(TypeError, match="column"):
        model.embed(pd.DataFrame({"name": ["a"], "sequence": ["MKT"]}))
    with pytest.raises(ValueError, match="exactly one"):
        model.score(FASTA)


def test_a_files_troubles_are_reported_by_name(model, tmp_path):
    (tmp_path / "in.fa").write_text(">a\nMKT\n>b\nSequence unavailable\n>a\nMKJ\n")
    stream = model.stream(tmp_path / "in.fa", "top_pairs", count=1)
    with pytest.warns(plume.SequenceWarning) as warned:
        assert [key for key, _ in itertools.islice(stream, 2)] == ["a", "a_2"]
    assert ["a_2" in str(each.message) for each in warned] == [True, True]
    assert {each.filename for each in warned} == {__file__}
    with pytest.raises(plume.SequenceError, match="^1 failed; sequence b: "):
        next(stream)


def test_a_stream_reads_only_a_little_ahead(model):
    read = itertools.count()
    stream = model.stream(UBIQUITIN for _ in read)
    assert [key for key, _ in itertools.islice(stream, 1000)] == list(range(1000))
    in_flight = 2 * 4 * model._engine().list_models().tokens_at_once / len(UBIQUITIN)
    assert next(read) < 1000 + in_flight + 10


def test_arrays_are_writable_and_outlive_their_model():
    with plume.Model(TINY) as model:
        rows = model.embed(UBIQUITIN, pooling="none")
    with pytest.raises(ValueError, match="closed"):
        model.embed("MKT")
    assert not rows.flags.owndata and rows.flags.writeable and rows.flags.aligned
    np.testing.assert_allclose(rows, RECORDED["ubiquitin/layers"][-1], atol=1e-4)


def test_a_contact_map_is_an_ordinary_array(model):
    contacts = model.contacts(UBIQUITIN)
    assert type(contacts.max()) is np.float32 and type(contacts > 0.5) is np.ndarray
    assert type(pickle.loads(pickle.dumps(contacts))) is np.ndarray
    assert contacts[:3]._repr_png_() is None


def test_pictures_are_the_commands(model, tmp_path):
    one = ROOT / "docs/examples/ubiquitin.fasta"
    run("contacts", one, "--png", tmp_path)
    run("score", one, "--offset", "5", "--png", tmp_path / "scores.png")
    assert (
        model.contacts(one)["ubiquitin"]._repr_png_() == (tmp_path / "ubiquitin.png").read_bytes()
    )
    assert model.score(one, offset=5)._repr_png_() == (tmp_path / "scores.png").read_bytes()


def test_tables_convert_to_pandas(model):
    pairs = model.top_pairs(UBIQUITIN, count=3)
    assert pairs.to_pandas().iloc[2].to_dict() == dict(
        zip(["i", "j", "probability"], [*pairs.positions[2], pairs.probabilities[2]], strict=True)
    )
    scores = model.score("MKT")
    assert scores.to_pandas().set_index("variant")["score"].to_dict() == scores
    classes = plume.Model(DATA / "tiny_families/esm_sequence").classify("MKT")
    assert classes.to_pandas()["membrane"].tolist() == [classes.probabilities[1]]


def test_fits_are_the_commands_and_are_used_at_once(tmp_path, capsys):
    def assert_same(ours):
        names = [file.name for file in (tmp_path / "theirs").iterdir()]
        assert (
            filecmp.cmpfiles(tmp_path / "theirs", tmp_path / ours, names, shallow=False)[0] == names
        )

    model = plume.Model(TINY)
    run(
        "fit-labels",
        RELEASE / "labels.csv",
        "--epochs",
        "2",
        "--learning-rate",
        "0.02",
        "-o",
        tmp_path / "theirs",
    )
    table = pd.read_csv(RELEASE / "labels.csv")
    for given in (RELEASE / "labels.csv", table.assign(labels=[[each] for each in table.labels])):
        model.fit_labels(given, tmp_path / "labels", epochs=2, learning_rate=0.02)
        assert_same("labels")
    assert "Epoch 2" in capsys.readouterr().err

    run("fit-contacts", RELEASE / "hairpin.pdb", "--l1", "0.001", "-o", tmp_path / "theirs")
    model.fit_contacts(RELEASE / "hairpin.pdb", tmp_path / "first", l1=0.01)
    model.fit_contacts([RELEASE / "hairpin.pdb"], tmp_path / "contacts", l1=0.001)
    assert_same("contacts")
    assert_equal(
        model.contacts(UBIQUITIN), plume.Model(heads=tmp_path / "theirs").contacts(UBIQUITIN)
    )
    assert {each.label for each in model.annotate("MKWWW", top=2)} == {"c", "w"}


def test_mistakes_raise_ordinary_exceptions(model, tmp_path):
    bad_row = pd.DataFrame({"sequence": ["MKT", "M*T"], "labels": ["a", "b"]})
    for kind, message, call in [
        (FileNotFoundError, "no model.safetensors", lambda: plume.Model(tmp_path)),
        (ValueError, "^threads: .*1024", lambda: plume.Model(TINY, threads=0)),
        (ValueError, "^precision: .*int8", lambda: plume.Model(TINY, precision="int4")),
        (ValueError, "not expected: treads", lambda: plume.Model(TINY, treads=1)),
        (ValueError, "NVIDIA", lambda: plume.Model(TINY, device="cuda:99")),
        (ValueError, r"\(max_residues\)", lambda: plume.Model(TINY, max_residues=2).embed("MKT")),
        (ValueError, "mean, cls, none", lambda: model.embed("MKT", pooling="max")),
        (ValueError, "0 to 3", lambda: model.embed("MKT", layers=[9])),
        (ValueError, "contacts, embed", lambda: model.stream(["MKT"], "score")),
        (ValueError, "stop", lambda: model.fit_labels(bad_row, tmp_path / "head")),
        (TypeError, "pickled", lambda: pickle.dumps(model)),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_threads_share_a_model(model):
    proteins = [UBIQUITIN[:length] for length in range(10, 70)]
    with ThreadPoolExecutor(8) as threads:
        assert_equal(list(threads.map(model.embed, proteins)), model.embed(proteins))
