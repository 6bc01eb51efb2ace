"""Stock HTTP clients get the numbers that gRPC does."""

import base64
import json
import subprocess
from types import SimpleNamespace

import jsonschema
import numpy as np
import openai
import openapi_spec_validator
import plume
import pytest
import tritonclient.grpc
import tritonclient.http
from numpy.testing import assert_array_equal
from support import DATA, TINY, sequence, serve_all

PROTEINS = [sequence("ubiquitin"), "MKT"]
CLASSIFIER = str(DATA / "tiny_families/esm_sequence")


@pytest.fixture(scope="module")
def server():
    flags = [
        "--model",
        f"{CLASSIFIER},{DATA}/tiny_structure",
        "--head",
        DATA / "release_1/label_head",
    ]
    with serve_all("--http", "127.0.0.1:0", *flags) as at, plume.Client(at["Listening"]) as client:
        yield SimpleNamespace(http=at["HTTP"], grpc=at["Listening"], client=client)


def curl(server, path, request=None):
    body = [] if request is None else ["-d", json.dumps(request)]
    command = [
        "curl",
        "--silent",
        "--noproxy",
        "*",
        "--write-out",
        "%{http_code}",
        *body,
        server.http + path,
    ]
    text = subprocess.check_output(command, text=True)
    return int(text[-3:]), json.loads(text[:-3]) if text.startswith("{") else text[:-3]


def test_curl(server):
    _, reply = curl(server, "/v1/embed", {"sequences": PROTEINS})
    data = [base64.b64decode(result["tensors"][0]["data"]) for result in reply["results"]]
    assert data == [each.tobytes() for each in server.client.embed(PROTEINS)]

    long = sequence("window")
    _, reply = curl(server, "/v1/predict-contacts?numbers", {"sequences": [long]})
    with pytest.warns(plume.SequenceWarning):
        assert_array_equal(
            np.float32(reply["results"][0]["numbers"]["contacts"]), server.client.contacts(long)
        )

    _, reply = curl(server, "/v1/score-variants", {"wild_type": "MKT", "variants": ["K2L", "WT"]})
    scores = {
        each["variant"]: np.float32(each["score"]) for each in reply["results"][0]["variantScores"]
    }
    assert scores == server.client.score("MKT", ["K2L", "WT"])


@pytest.mark.parametrize("binary", [True, False])
def test_tritonclient(server, binary):
    def infer(module, address, **form):
        sequences = module.InferInput("sequences", [2], "BYTES")
        sequences.set_data_from_numpy(np.array(PROTEINS, object), **form)
        names = ["mean_embedding", "contacts", "lengths"]
        with module.InferenceServerClient(address) as client:
            reply = client.infer(
                TINY,
                [sequences],
                outputs=[module.InferRequestedOutput(name, **form) for name in names],
            )
        return [reply.as_numpy(name) for name in names]

    over_http = infer(tritonclient.http, server.http, binary_data=binary)
    for actual, expected in zip(over_http, infer(tritonclient.grpc, server.grpc), strict=True):
        assert_array_equal(actual, expected, strict=True)
    assert_array_equal(over_http[0], server.client.embed(PROTEINS))


def test_tritonclient_reads_health_metadata_and_errors(server):
    with tritonclient.http.InferenceServerClient(server.http) as client:
        assert client.is_server_live() and client.is_server_ready()
        assert client.is_model_ready(TINY, "1") and not client.is_model_ready("none")
        assert client.get_server_metadata()["name"] == "plume"
        assert client.get_model_metadata(TINY)["outputs"][0] == {
            "name": "mean_embedding",
            "datatype": "FP32",
            "shape": [-1, 48],
        }
        assert client.get_model_config(TINY)["input"][0]["data_type"] == "TYPE_STRING"
        with pytest.raises(tritonclient.http.InferenceServerException, match="sequences"):
            client.infer(TINY, [])


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float", "dimensions": 48}])
def test_openai(server, options):
    with openai.OpenAI(
        base_url=f"http://{server.http}/v1",
        api_key="unused",
        http_client=openai.DefaultHttpxClient(trust_env=False),
    ) as client:
        assert [model.id for model in client.models.list()] == [TINY, CLASSIFIER]
        reply = client.embeddings.create(model=TINY, input=PROTEINS, **options)
        with pytest.raises(openai.BadRequestError, match="input 0: stop"):
            client.embeddings.create(model=TINY, input="M*T")
    assert_array_equal(
        np.float32([each.embedding for each in reply.data]), server.client.embed(PROTEINS)
    )
    assert reply.usage.total_tokens == 79


def closed(schema):
    """So that a member which the description lacks is an error."""
    if isinstance(schema, dict):
        extra = (
            {"additionalProperties": False}
            if schema.get("type") == "object" and "properties" in schema
            else {}
        )
        return extra | {key: closed(value) for key, value in schema.items()}
    return schema


def test_every_route_does_as_the_openapi_file_says(server):
    _, api = curl(server, "/openapi.json")
    openapi_spec_validator.validate(api)
    proteins = {"sequences": ["MKTAYIAKJ", "M*T"]}
    requests = {
        "ListModelsRequest": {},
        "ClassifyRequest": {**proteins, "model": CLASSIFIER},
        "AnnotateRequest": {**proteins, "top": 1},
        "ScoreVariantsRequest": {"wildType": "MKT", "variants": ["K2L", "K9L"]},
        "TokenizeStructureRequest": {"backbones": [{"coordinates": [0, 0, 0, 1, 0, 0, 1, 1, 0]}]},
        "OpenAiRequest": {"input": "MKJ"},
        "InferRequest": {
            "id": "a",
            "inputs": [{"name": "sequences", "datatype": "BYTES", "shape": [1], "data": ["MKT"]}],
        },
    }

    def check(value, body):
        for content in body.get("content", {}).values():
            jsonschema.validate(
                value, {**content["schema"], "components": closed(api["components"])}
            )

    assert len(api["paths"]) == 25
    for template, operations in api["paths"].items():
        (operation,) = operations.values()
        path, request = template.format(model=TINY, version="1"), None
        if body := operation.get("requestBody"):
            request = requests.get(
                body["content"]["application/json"]["schema"]["$ref"].split("/")[-1], proteins
            )
            check(request, body)
            code, failure = curl(server, path, {"unknown": 1})
            assert code == 400
            check(failure, operation["responses"]["default"])
        switches = [
            f"?{each['name']}=true"
            for each in operation.get("parameters", [])
            if each["in"] == "query"
        ]
        for query in ["", *switches]:
            code, reply = curl(server, path + query, request)
            assert code == 200, (path, reply)
            check(reply, operation["responses"]["200"])
