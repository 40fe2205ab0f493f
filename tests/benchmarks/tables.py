"""Synthetic tables of the sizes and shapes that the benchmarks use."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class TableShape:
    row_count: int
    numeric_column_count: int = 10
    class_count: int = 2
    minority_fraction: float = 0.15
    town_count: int = 12

    def make_frame(self):
        """Return numeric and categorical columns with missing values and an interaction."""
        rng = np.random.default_rng(7)
        values = rng.normal(size=(self.row_count, self.numeric_column_count))
        town = rng.integers(self.town_count, size=self.row_count)
        tier = rng.integers(3, size=self.row_count)
        risk = values[:, 0] + 0.6 * values[:, 1] * (tier == 0) - 0.5 * np.abs(values[:, 2])
        risk += rng.normal(0, 0.5, self.town_count)[town] + rng.logistic(0, 0.7, self.row_count)
        class_quantiles = (
            [1 - self.minority_fraction]
            if self.class_count == 2
            else np.arange(1, self.class_count) / self.class_count
        )
        transforms = (
            lambda column: column.round(3),
            lambda column: (40 + 12 * column).round(),
            lambda column: np.exp(column).round(2),
        )
        frame = pd.DataFrame(
            {f"m{index}": transforms[index % 3](column) for index, column in enumerate(values.T)}
        )
        return frame.assign(
            m0=frame.m0.mask(rng.random(self.row_count) < 0.05),
            town=np.char.add("town ", town.astype(str)),
            tier=np.array(["low", "middle", "high"])[tier],
            member=rng.choice(["yes", "no"], self.row_count),
            route=rng.choice(["web", "post", "shop", "phone", "agent"], self.row_count),
            outcome=np.char.add(
                "k", np.searchsorted(np.quantile(risk, class_quantiles), risk).astype(str)
            ),
        )

    def write_csv(self, directory, name):
        """Write `name`.csv in `directory` unless it exists, and return its path."""
        path = directory / f"{name}.csv"
        if not path.exists():
            self.make_frame().to_csv(path, index=False)
        return path


SHAPES = {
    "1k": TableShape(1000),
    "30k": TableShape(30_000),
    "100k": TableShape(100_000),
    "1m": TableShape(1_000_000),
    "wide": TableShape(2000, numeric_column_count=1996),
    "classes": TableShape(10_000, class_count=50),
    "categories": TableShape(50_000, town_count=5000),
    "rare": TableShape(100_000, minority_fraction=0.002),
}
