# numba reads a cache only from a folder that it can write to, so the image's kernels are copied.
mkdir -p "$XDG_CACHE_HOME" && cp -R "$BUILT_KERNELS/." "$XDG_CACHE_HOME" ||
    echo "$XDG_CACHE_HOME is not writable, so each start compiles. Mount a tmpfs on /tmp." >&2
exec stream-skel "$@"
