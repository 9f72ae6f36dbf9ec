from harness.execution.sized_cache import SizedCache


def use_keys(cache, keys):
    """Use `keys`, each of 10 bytes, in one call, and return those that were not cached."""
    missing_keys = [key for key in keys if key not in cache]
    for key in keys:
        assert cache.get_or_create(key, lambda key=key: (key.upper(), 10)) == key.upper()
    cache.evict_entries()
    return "".join(missing_keys)


def test_cache_evicts_the_least_recently_used_entries():
    cache = SizedCache(max_bytes=30)
    assert [use_keys(cache, key) for key in "abcadab"] == ["a", "b", "c", "", "d", "", "b"]
    assert [key for key in "abcd" if key in cache] == ["a", "b", "d"]
    assert cache.total_bytes == 30


def test_cache_exceeds_its_limit_only_for_the_entries_of_the_last_call():
    cache = SizedCache(max_bytes=20)
    assert [use_keys(cache, keys) for keys in ("ab", "bcde", "cde")] == ["ab", "cde", ""]
    assert cache.total_bytes == 30
    use_keys(cache, "f")
    assert [key for key in "abcdef" if key in cache] == ["e", "f"]
