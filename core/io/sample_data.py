"""The data of the built-in sample datasets."""

from collections.abc import Iterable, Mapping

import numpy as np

SampleColumns = Mapping[str, Iterable[object]]


def make_churn_columns() -> SampleColumns:
    """Generate a synthetic customer churn dataset of 3,000 rows from a fixed seed."""
    rng, row_count = np.random.default_rng(7), 3000
    contract = rng.choice(["Monthly", "One year", "Two years"], row_count, p=[0.55, 0.25, 0.2])
    internet = rng.choice(["Fibre", "DSL", "None"], row_count, p=[0.45, 0.37, 0.18])
    payment = rng.choice(["Card", "Direct debit", "Invoice"], row_count, p=[0.4, 0.35, 0.25])
    is_monthly, is_fiber = contract == "Monthly", internet == "Fibre"
    months = np.clip(rng.gamma(1.5, np.where(is_monthly, 12, 26)), 1, 96).round()
    bill = (
        np.select([is_fiber, internet == "DSL"], [78, 54], 26) * rng.lognormal(0, 0.2, row_count)
    ).round(2)
    calls = rng.poisson(np.where(is_fiber, 1.3, 0.9))
    satisfaction = np.clip(rng.normal(7.4 - 0.5 * calls, 1.6), 1, 10).round()
    age = np.clip(rng.normal(46, 14, row_count), 18, 88).round()
    log_odds = (
        -2.9
        + 1.5 * is_monthly
        + 1.5 * (is_monthly & is_fiber & (months <= 14))
        + 0.5 * (payment == "Invoice")
        + 1.3 * (calls >= 3)
        - 0.35 * (satisfaction - 7)
        - 0.02 * (months - 24)
        + 0.012 * (bill - 60)
    )

    def add_missing_values(values: np.ndarray, fraction: float) -> np.ndarray:
        return np.where(rng.random(row_count) < fraction, np.array(None), values.astype(object))

    return {
        "Customer ID": [f"C-{number}" for number in 10_000 + rng.permutation(89_999)[:row_count]],
        "Age": add_missing_values(age, 0.03),
        "Region": rng.choice(["North", "South", "East", "West"], row_count),
        "Contract": contract,
        "Months as customer": months,
        "Internet service": internet,
        "Monthly bill": bill,
        "Payment": add_missing_values(payment, 0.02),
        "Support calls": calls,
        "Satisfaction": add_missing_values(satisfaction, 0.12),
        "Churn": np.where(rng.random(row_count) < 1 / (1 + np.exp(-log_odds)), "Yes", "No"),
    }


def load_sklearn_columns(name: str, target_name: str) -> SampleColumns:
    """Load the scikit-learn dataset `name`, with its class names in the column `target_name`."""
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    features = dict(zip(map(str, bunch.feature_names), bunch.data.T, strict=True))
    return {**features, target_name: bunch.target_names[bunch.target]}


def _decode_categories(codes: str, *categories: str) -> list[str]:
    """Decode `codes`, which has one digit per row, each an index into `categories`."""
    return [categories[int(digit)] for digit in codes]


def make_weather_columns() -> SampleColumns:
    """Return Quinlan's weather dataset of 14 rows."""
    return {
        "outlook": _decode_categories("00122210020112", "sunny", "overcast", "rain"),
        "temperature": _decode_categories("00012221211101", "hot", "mild", "cool"),
        "humidity": _decode_categories("00001110111010", "high", "normal"),
        "windy": _decode_categories("01000110001101", "false", "true"),
        "play": _decode_categories("00111010111110", "no", "yes"),
    }


def make_watermelon_columns() -> SampleColumns:
    """Return Zhou's watermelon dataset of 17 rows."""
    return {
        "编号": range(1, 18),
        "色泽": _decode_categories("01102011102202120", "青绿", "乌黑", "浅白"),
        "根蒂": _decode_categories("00000111122011100", "蜷缩", "稍蜷", "硬挺"),
        "敲声": _decode_categories("01010000122001001", "浊响", "沉闷", "清脆"),
        "纹理": _decode_categories("00000010102211021", "清晰", "稍糊", "模糊"),
        "脐部": _decode_categories("00000111122200121", "凹陷", "稍凹", "平坦"),
        "触感": _decode_categories("00000110010100100", "硬滑", "软粘"),
        "好瓜": _decode_categories("00000000111111111", "是", "否"),
    }


def load_sample_columns(key: str, target_name: str) -> SampleColumns:
    """Return the columns of the sample `key`. `target_name` applies to scikit-learn datasets."""
    factories = {
        "churn": make_churn_columns,
        "weather": make_weather_columns,
        "watermelon": make_watermelon_columns,
    }
    return (
        factories[key]()
        if key in factories
        else load_sklearn_columns(key.replace("cancer", "breast_cancer"), target_name)
    )
