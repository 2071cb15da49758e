from auditor.files.paths import holds_more_than


def test_the_quick_estimate_of_size_ignores_bad_paths(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).write_bytes(bytes(100))
    paths = [tmp_path, "missing", "with a \0", "s3://bucket/traces"]
    assert [holds_more_than(paths, size_bytes) for size_bytes in (199, 200)] == [True, False]
