import pytest

from holdover.batch import plan


@pytest.mark.parametrize(("files", "workers", "count"), [(1, 4, 1), (5, 4, 1), (100, 2, 2), (300, 2, 4), (300, 8, 8)])
def test_each_worker_gets_as_few_batches_as_fit_and_a_like_share(files, workers, count):
    inputs = [plan.Input(f"{number}.jsonl", (number % 5 + 1) << 20, "", None) for number in range(files)]
    batches = plan.batches(inputs, workers)
    assert len(batches) == count
    assert sorted(item for batch in batches for item in batch) == sorted(inputs)
    costs = [sum(map(plan.cost, batch)) for batch in batches]
    assert max(costs) - min(costs) <= 2 << 20
