"""The installed package against a real server with the tiny model."""

import itertools
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import plume
import pytest
from safetensors.numpy import load_file
from support import RECORDED, ROOT, sequence, serve


@pytest.fixture(scope="module")
def client():
    limits = ["--max-call-sequences", "3", "--max-call-residues", "2000"]
    with serve(*limits) as address, plume.Client(address) as connected:
        yield connected


def test_outputs_match_transformers(client):
    proteins = [sequence("ubiquitin")]
    outputs = {
        "layers": client.embed(proteins, pooling="none", layers=range(4)),
        "cls": client.embed(proteins, pooling="cls"),
        "logits": client.logits(proteins),
        "contacts": client.contacts(proteins),
    }
    for name, (actual,) in outputs.items():
        np.testing.assert_allclose(actual, RECORDED[f"ubiquitin/{name}"], atol=1e-4, strict=True)
    assert client.embed(proteins, dtype="float16")[0].dtype == np.float16
    assert client.models()[0].width == 48


def test_a_result_of_many_messages_arrives_whole_with_its_warning(client):
    with pytest.warns(plume.SequenceWarning, match="sequence 1: 1700 residues"):
        small, large = client.contacts(["MKT", sequence("window")])
    assert small.shape == (3, 3)
    np.testing.assert_allclose(large[::17, ::17], RECORDED["window/contacts"], atol=1e-4)


def test_top_pairs_count_from_one(client):
    (pairs,) = client.top_pairs([sequence("ubiquitin")], count=5, min_separation=24)
    i, j = pairs.positions.T - 1
    assert len(i) == 5 and (j - i >= 24).all()
    np.testing.assert_allclose(pairs.probabilities, RECORDED["ubiquitin/contacts"][i, j], atol=1e-4)


def test_failures_keep_the_other_results_across_split_calls(client):
    with pytest.raises(plume.SequenceError, match="2 of 10 failed; sequence 7: stop") as raised:
        client.embed(["MKT"] * 7 + ["M*K", "A" * 2001, "mkt"])
    results = raised.value.results
    assert sorted(raised.value.errors) == [7, 8] and results[7] is None
    np.testing.assert_array_equal(results[9], results[0])


def test_one_string_is_not_taken_for_many_sequences(client):
    np.testing.assert_array_equal(client.embed("MKT"), client.embed(["MKT"])[0], strict=True)


def test_a_stream_is_read_as_it_is_needed_and_can_be_left(client):
    stream = client.stream(itertools.repeat("MKT"), "logits")
    assert [(i, logits.shape) for i, logits in itertools.islice(stream, 2)] == [
        (0, (3, 33)),
        (1, (3, 33)),
    ]
    stream.close()


def test_token(tmp_path):
    (tmp_path / "token").write_text("s3cret\n")
    with serve("--token-file", tmp_path / "token") as address:
        assert plume.Client(address, token="s3cret\n").embed(["MKT"])[0].shape == (48,)
        with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
            plume.Client(address).embed(["MKT"])


def test_waits_for_a_server_that_it_has_met_or_was_told_to_expect():
    with serve() as address:
        met = plume.Client(address)
        met.models()
    with ThreadPoolExecutor() as callers:
        calls = [
            callers.submit(each.embed, "MKT")
            for each in (met, plume.Client(address, retry_seconds=30))
        ]
        time.sleep(2.5)
        with serve(listen=address):
            assert [call.result().shape for call in calls] == [(48,), (48,)]


def test_says_when_there_is_no_server(monkeypatch):
    with serve() as address:
        client = plume.Client(address)
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    for call in (client.models, lambda: client.embed(["MKT"])):
        with pytest.raises(
            ConnectionError, match=f"no Plume server answers at {address}"
        ) as raised:
            call()
        assert isinstance(raised.value, grpc.RpcError)
        assert raised.value.code() == grpc.StatusCode.UNAVAILABLE
    assert sum(pauses) == pytest.approx(1.5)


def test_structure_tokens_match_the_esm_package():
    recorded = load_file(ROOT / "tests/data/structure_outputs.safetensors")
    with (
        serve("--model", ROOT / "tests/data/tiny_structure") as address,
        plume.Client(address) as client,
    ):
        backbone = recorded["numbered/coordinates"]
        (result,) = client.tokenize([backbone], [recorded["numbered/numbers"]])
        with pytest.raises(ValueError, match="list of backbones"):
            client.tokenize(backbone)
    np.testing.assert_array_equal(result.tokens, recorded["numbered/tokens"])


def test_annotations_are_those_of_the_command(tmp_path):
    rows = [f"p{i},MK{'WC'[i % 2] * (i + 3)},{'WC'[i % 2]}" for i in range(20)]
    (tmp_path / "table.csv").write_text("\n".join(["id,sequence,labels", *rows]))
    command = [ROOT / "bazel-bin/client/plume"]
    model = ["-m", ROOT / "tests/data/tiny"]
    subprocess.run(
        [*command, "fit-labels", "table.csv", "-o", "h", *model], cwd=tmp_path, check=True
    )
    table = subprocess.check_output(
        [*command, "annotate", "-", "--head", tmp_path / "h", "--top", "2"], input=b">a\nMKWWW"
    )
    with serve("--head", tmp_path / "h") as address, plume.Client(address) as client:
        (found,) = client.annotate(["MKWWW"], top=2)
    assert [row.split("\t")[1] for row in table.decode().splitlines()[1:]] == [
        a.label for a in found
    ]
    assert sorted(found[0].residues) == [1, 2, 3, 4, 5]


def test_scores_and_classes_match_transformers(client):
    recorded = load_file(ROOT / "tests/data/family_outputs.safetensors")
    second = recorded["variants/masked"][1]
    assert client.score("MKTAYIAKQR", ["K2L"]) == {
        "K2L": pytest.approx(second[4] - second[15], abs=5e-5)
    }
    with pytest.raises(plume.SequenceError, match="deletions"):
        client.score("MKT", ["K2L", "K2del"])

    model = str(ROOT / "tests/data/tiny_families/esm_sequence")
    with serve("--model", model) as address, plume.Client(address, model=model) as tuned:
        (classes,) = tuned.classify([recorded["sequence"].tobytes().decode()])
    assert classes.names == ["inside", "membrane", "outside"]
    np.testing.assert_allclose(classes.logits, recorded["esm_sequence/logits"], atol=1e-5)


def test_log_probabilities_match_transformers_and_the_variant_scores(client):
    logits = RECORDED["masked/logits"][2].astype(np.float64)
    expected = logits - np.log(np.exp(logits).sum())
    with_w, with_g = client.log_probabilities(sequence("masked").replace("<mask>", r) for r in "WG")
    np.testing.assert_allclose([with_w[2], with_g[2]], expected[[22, 6]], atol=1e-4)
    assert with_g[2] - with_w[2] == pytest.approx(client.score("KAWISQ", ["W3G"])["W3G"], abs=1e-5)


def test_loopback_is_not_sent_to_a_proxy(monkeypatch):
    with serve() as address:
        # The server itself plays the proxy, and is none.
        monkeypatch.setenv("https_proxy", f"http://{address}")
        monkeypatch.setenv("no_proxy", "")
        for name in (address, address.replace("127.0.0.1", "localhost")):
            with plume.Client(name, timeout=20) as client:
                assert client.models()[0].width == 48


def test_a_server_that_never_answers_meets_the_deadline():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = plume.Client(f"127.0.0.1:{silent.getsockname()[1]}", timeout=0.2)
        for call in (client.models, lambda: client.embed(["MKT"])):
            with pytest.raises(grpc.RpcError) as raised:
                call()
            assert raised.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED
