import io

import pytest

from auditor.files.text import LENIENT, STRICT, InvalidTextError, as_utf8, decode, decode_head, text_stream

TEXT = "# été\r\nname: café 😀\n"


@pytest.mark.parametrize("policy", [STRICT, LENIENT])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_the_first_bytes_give_the_encoding(encoding, mark, policy):
    data = (mark + TEXT).encode(encoding)
    assert decode(data, policy) == TEXT
    assert decode_head(data[:-3]).startswith(TEXT[:-3])


def test_the_strict_policy_names_the_line_of_an_invalid_byte():
    with pytest.raises(InvalidTextError) as raised:
        decode(b"\xef\xbb\xbfa\n\xe9\n", STRICT)
    assert (raised.value.encoding, raised.value.line) == ("UTF-8", 2)


def test_the_lenient_policy_reads_invalid_bytes_as_windows_1252():
    data = b"caf\xe9 \xc3\xa9 \x80\x81 \xe9\x94"
    assert decode(data, LENIENT) == text_stream(io.BytesIO(data)).read() == "café é €\ufffd é”"


def test_invalid_utf_16_is_not_read_as_windows_1252():
    assert decode("a\ud800b".encode("utf-16", "surrogatepass"), LENIENT) == "a\ufffdb"


@pytest.mark.parametrize("data", [b"\x00\x00\x01\x20" + b"\n" * 20, b"a\x00\xff\x00" * 5])
def test_a_binary_stream_is_not_taken_for_text(data):
    assert b"".join(as_utf8(iter([data]))) == data
