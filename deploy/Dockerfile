# Build from the repository's root: docker build -f deploy/Dockerfile -t streamer:0.2.0 .
FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY streamer streamer
RUN python -m venv /opt/streamer && /opt/streamer/bin/pip install --no-cache-dir -c constraints.txt ".[aws]"
# Compile the engine now, so that no start waits for it and the file system can be read-only. The
# code is for any CPU of this architecture, since the image may run on another than built it.
ENV STREAMER_CACHE=/opt/streamer/cache \
    NUMBA_CPU_NAME=generic
RUN /opt/streamer/bin/python -I -c "from streamer.core.warm_up import warm_up; warm_up(every_kind=True)" \
    && chmod -R a+rX /opt/streamer/cache

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --create-home --home-dir /data streamer
COPY --from=build /opt/streamer /opt/streamer
# One process uses one core; a pool of numeric threads would only compete with it.
ENV PATH=/opt/streamer/bin:$PATH \
    NUMBA_CPU_NAME=generic \
    OMP_NUM_THREADS=1 \
    PYTHONUNBUFFERED=1 \
    STREAMER_CACHE=/opt/streamer/cache \
    STREAMER_HOST=0.0.0.0
USER 10001:10001
# Without Kafka and Redis, the SQLite file is kept here.
WORKDIR /data
EXPOSE 8642
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8642/health/ready')"]
ENTRYPOINT ["streamer"]
CMD ["run"]
