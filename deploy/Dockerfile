# From the repository's root: docker build -f deploy/Dockerfile -t stream-skel .
# It runs as any non-root user on a read-only file system. Give it a writable /tmp.
FROM python:3.12-slim

COPY pyproject.toml README.md /src/
COPY stream_skel /src/stream_skel
RUN pip install --no-cache-dir /src && rm -r /src

# The demo compiles the kernels; the entrypoint copies them to where numba may write.
ENV BUILT_KERNELS=/opt/kernels
RUN XDG_CACHE_HOME=$BUILT_KERNELS stream-skel demo > /dev/null \
    && chmod -R a+rX $BUILT_KERNELS \
    && install -d -o 10001 -g 10001 /model

COPY deploy/entrypoint.sh /entrypoint.sh
ENV HOME=/tmp XDG_CACHE_HOME=/tmp/cache
USER 10001:10001
EXPOSE 8765 9464
ENTRYPOINT ["sh", "/entrypoint.sh"]
CMD ["--help"]
