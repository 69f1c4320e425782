"""A clip's files as a run of tar members. Runs joined end to end, and closed, are a standard tar."""

import tarfile

BLOCK_BYTES = tarfile.BLOCKSIZE
END_OF_TAR = bytes(2 * BLOCK_BYTES)


def pack(key: str, files: dict[str, bytes]) -> bytes:
    """Members named `<key>.<name>`, with no time or owner, so that the bytes repeat."""
    parts = []
    for name, content in files.items():
        member = tarfile.TarInfo(f"{key}.{name}")
        member.size = len(content)
        parts += [member.tobuf(tarfile.USTAR_FORMAT), content, bytes(-len(content) % BLOCK_BYTES)]
    return b"".join(parts)


def unpack(members: bytes) -> dict[str, memoryview]:
    """The files by name, without the key. `tarfile` would take longer over this than decoding the images does."""
    files = {}
    offset = 0
    while offset < len(members):
        name = members[offset : offset + 100].rstrip(b"\0").decode().partition(".")[2]
        size = int(members[offset + 124 : offset + 135], 8)
        offset += BLOCK_BYTES
        files[name] = memoryview(members)[offset : offset + size]
        offset += size + -size % BLOCK_BYTES
    return files
