# Build from the repository's root: docker build -f deploy/Dockerfile -t streamer:0.1.0 .
FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY streamer streamer
RUN python -m venv /opt/streamer && /opt/streamer/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --create-home --home-dir /data streamer
COPY --from=build /opt/streamer /opt/streamer
# One process uses one core; a pool of numeric threads would only compete with it.
ENV PATH=/opt/streamer/bin:$PATH \
    OMP_NUM_THREADS=1 \
    PYTHONUNBUFFERED=1 \
    STREAMER_HOST=0.0.0.0
USER 10001:10001
# Without Kafka and Redis, the SQLite file is kept here.
WORKDIR /data
EXPOSE 8642
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8642/health/ready')"]
ENTRYPOINT ["streamer"]
CMD ["run"]
