import itertools

import pytest

from lstn_jax.parallel import map_ahead


def test_results_keep_their_order_and_an_error_comes_after_them():
    def items():
        yield from range(50)
        raise KeyError("the source broke")

    results = map_ahead(lambda item: item * 2, items())
    assert list(itertools.islice(results, 50)) == list(range(0, 100, 2))
    with pytest.raises(KeyError):
        next(results)


def test_it_reads_only_a_little_ahead():
    items = itertools.count()
    next(map_ahead(str, items, most_threads=2))
    assert next(items) <= 4
