# The image of deploy/Dockerfile, with the CUDA plug-in and cuBLASLt. From the top of the checkout:
#   docker build -f deploy/Dockerfile -t plume . && docker build -f deploy/cuda/Dockerfile -t plume-cuda .
ARG BASE=docker.io/library/debian:bookworm-slim
ARG PLUME=plume

FROM ${BASE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-pip
WORKDIR /src
COPY . .
RUN deploy/cuda/build.sh /opt/lib \
    && cp -L "$(ldd /opt/lib/libplume_cuda.so | awk '/libcublasLt/ { print $3 }')" /opt/lib \
    && rm -rf ~/.cache

FROM ${PLUME}
COPY --from=build /opt/lib /opt/plume/lib
# Some clusters mount the driver in that folder.
ENV PLUME_DEVICE=cuda \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64
