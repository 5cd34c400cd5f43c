# adlc with Node, uv and git: the way to run it from macOS and Windows.
#
#     docker build -t adlc .
#     docker run --rm -v "$PWD:/project:ro" -v "$PWD/adlc-reports:/reports" adlc test -- COMMAND

# Any image of Debian 13.
ARG BASE=docker.io/library/debian:trixie-slim

FROM $BASE AS python
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3-venv python-is-python3 \
    && rm -rf /var/lib/apt/lists/*

FROM python AS wheel
# Debian's plain rustc is too old.
RUN apt-get update && apt-get install -y --no-install-recommends cargo-web rustc-web gcc libc6-dev
COPY Cargo.toml Cargo.lock pyproject.toml README.md LICENSE /source/
COPY rust /source/rust
COPY python /source/python
RUN python3 -m venv /build && /build/bin/pip wheel --no-deps --wheel-dir /wheel /source

FROM python
RUN apt-get update \
    && apt-get install -y --no-install-recommends git nodejs npm \
    && rm -rf /var/lib/apt/lists/*
COPY --from=wheel /wheel /opt/wheel
# Only these programs go on PATH, so that a server's `python` does not find adlc's packages.
RUN python3 -m venv /opt/adlc \
    && /opt/adlc/bin/pip install --no-cache-dir /opt/wheel/*.whl uv \
    && ln -s /opt/adlc/bin/adlc /opt/adlc/bin/uv /opt/adlc/bin/uvx /usr/local/bin/ \
    && mkdir -m 1777 /reports
COPY container/start.sh /opt/adlc/
ENV LANG=C.UTF-8
WORKDIR /project
ENTRYPOINT ["/bin/sh", "/opt/adlc/start.sh"]
CMD ["--help"]
