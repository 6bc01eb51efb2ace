# Build from the top of the checkout:  docker build -f deploy/Dockerfile -t plume .
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-pip
WORKDIR /src
COPY . .
RUN ./bazelw --batch build //deploy:release && tar -xzf bazel-bin/deploy/plume.tar.gz -C /opt \
    && rm -rf ~/.cache

FROM ${BASE}
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 65532 -g 65532 /models
COPY --from=build /opt/plume /opt/plume
ENV PATH=/opt/plume/bin:$PATH \
    HF_HOME=/models \
    PLUME_LISTEN=0.0.0.0:50051 \
    PLUME_HEALTH_LISTEN=0.0.0.0:50052 \
    PLUME_METRICS_LISTEN=0.0.0.0:9090
USER 65532:65532
VOLUME /models
EXPOSE 50051 50052 9090
# The first start downloads the model.
HEALTHCHECK --start-period=15m CMD ["plume", "health", "--server", "127.0.0.1:50052"]
ENTRYPOINT ["plume-server"]
