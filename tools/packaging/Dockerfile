# From the top of the tree: docker build -f tools/packaging/Dockerfile -t stacklog .

FROM debian:12-slim AS build
WORKDIR /src
COPY tools/setup tools/as-root tools/
COPY tools/packages tools/packages
RUN tools/setup build deb
COPY . .
RUN make -j"$(nproc)" deb

FROM debian:12-slim
COPY --from=build /src/build/stacklog_*.deb /tmp/
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates systemd-standalone-sysusers /tmp/stacklog_*.deb \
    && rm -rf /tmp/stacklog_*.deb /var/lib/apt/lists/*
VOLUME /var/lib/stacklog
CMD ["stacklogd"]
