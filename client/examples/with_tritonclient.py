"""pip install 'tritonclient[grpc]', then:  python with_tritonclient.py HOST:PORT SEQUENCE MODEL"""

import sys

import numpy as np
import tritonclient.grpc as triton

address, sequence, model = sys.argv[1:]
with triton.InferenceServerClient(address) as client:
    assert client.is_server_ready() and client.is_model_ready(model)
    sequences = triton.InferInput("sequences", [1], "BYTES")
    sequences.set_data_from_numpy(np.array([sequence], dtype=object))
    reply = client.infer(
        model, [sequences], outputs=[triton.InferRequestedOutput("mean_embedding")]
    )
(embedding,) = reply.as_numpy("mean_embedding")
print(f"{len(embedding)} values from {embedding[0]:.4f}")
