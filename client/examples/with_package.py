"""pip install ./client/python, then:  python with_package.py HOST:PORT SEQUENCE"""

import sys

import plume

with plume.Client(sys.argv[1]) as client:
    (embedding,) = client.embed([sys.argv[2]])
print(f"{len(embedding)} values from {embedding[0]:.4f}")
