import pytest


@pytest.fixture
def write(tmp_path):
    """Put text, a list of lines or bytes in a file, and give its path."""

    def write(content, name="readings"):
        text = "\n".join(content) + "\n" if isinstance(content, list) else content
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write
