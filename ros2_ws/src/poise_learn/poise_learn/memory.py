"""The latest samples of a learner that goes over them again. No checkpoint holds them."""

import torch
from torch import Tensor


class Memory:
    """A ring of rows. Each column takes its type and width from the first rows that come."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._added = capacity, 0
        self.columns: list[Tensor] = []

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, *columns: Tensor) -> None:
        if not self.columns:
            self.columns = [x.new_empty(self._capacity, *x.shape[1:]) for x in columns]
        rows = torch.arange(self._added, self._added + len(columns[0])) % self._capacity
        for kept, values in zip(self.columns, columns, strict=True):
            kept[rows] = values
        self._added += len(rows)

    def take(self, rows: Tensor) -> list[Tensor]:
        return [column.index_select(0, rows) for column in self.columns]

    def draw(self, count: int) -> list[Tensor]:
        return self.take(torch.randint(len(self), (count,)))
