"""Parsing of category and text columns, with findings about merged raw values."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.findings import Finding, Fix
from core.i18n import _
from core.io import missing_values, parse_messages
from core.io.booleans import is_boolean_category, is_checkbox_category
from core.io.codes import has_significant_decimals
from core.io.number_parser import match_regex
from core.io.options import ReadOptionsOverride
from core.io.parse_context import ParseContext, ParsedColumn
from core.io.raw_table import Cells, format_cell, to_numpy
from core.io.table import Column, ColumnType, ParseSpec, normalize_category, normalize_text
from core.io.unique_values import UniqueValues

_MAX_EXAMINED_VALUES = 100
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1 ?)+")


def infer_category_spec(
    name: str,
    column_type: ColumnType,
    unique_values: UniqueValues,
    context: ParseContext,
    declared_categories: tuple[str, ...] | None,
) -> tuple[ParseSpec, list[Finding]]:
    """Return the parse spec of a category or text column, and the findings about it.

    `declared_categories` holds the categories that the file declares, if any.
    """
    parse_spec = _infer_codes_and_tokens(name, column_type, unique_values, context)
    if context.options.marks_answer.get(name):
        parse_spec = replace(
            parse_spec, category_tokens=tuple(sorted(missing_values.MISSING_TOKENS - {""}))
        )
    elif declared_categories:
        parse_spec = replace(
            parse_spec,
            category_tokens=tuple(
                sorted(
                    missing_values.MISSING_TOKENS & set(map(normalize_text, declared_categories))
                )
            ),
        )
    is_exact = context.options.exact_spelling.get(name)
    if is_exact or (is_exact is None and _is_genotype_column(unique_values)):
        parse_spec = replace(
            parse_spec, is_exact_match=True, has_numeric_labels=False, code_length=0
        )
        message = _("In “{column}”, answers that are typed differently are different answers.")
        fix = Fix(_("Merge them"), ReadOptionsOverride({"exact_spelling": {name: False}}))
        return parse_spec, [
            Finding("exact-spellings", name, message.format(column=name), fixes=(fix,))
        ]
    if len(unique_values) <= _MAX_EXAMINED_VALUES:
        keys = set(unique_values.category_keys.to_pylist()) - _get_missing_keys(parse_spec)
        is_checkbox = is_checkbox_category(
            keys, unique_values.count_rows(~unique_values.is_present) / len(unique_values.codes)
        )
        is_boolean = is_checkbox or is_boolean_category(keys)
        parse_spec = replace(parse_spec, is_boolean=is_boolean, is_checkbox=is_checkbox)
    return parse_spec, []


def parse_category_column(
    name: str,
    cells: Cells,
    unique_values: UniqueValues,
    context: ParseContext,
    parse_spec: ParseSpec,
    declared_categories: tuple[str, ...] | None,
) -> ParsedColumn:
    """Parse a category or text column. Each category is labeled by its most frequent raw value."""
    label_texts, keys = _get_labels_and_keys(unique_values, context, parse_spec)
    missing_keys = pa.array(_get_missing_keys(parse_spec), pa.string())
    is_missing = to_numpy(pc.is_in(unique_values.category_keys, missing_keys))
    key_ids = to_numpy(keys.dictionary_encode().indices)
    priorities = unique_values.counts
    if parse_spec.is_boolean:
        # Prefer the dominant style (digit, letter or word), so that No is not paired with Y or 1.
        styles = np.where(
            unique_values.has_digit, 0, 1 + match_regex(unique_values.raw_values, "..")
        )
        style_counts = np.bincount(styles, unique_values.counts * ~is_missing)
        priorities = priorities + len(cells) * np.argsort(np.argsort(style_counts))[styles]
    priority_order = np.flatnonzero(~is_missing)[
        np.argsort(-priorities[~is_missing], kind="stable")
    ]
    label_indices = priority_order[np.unique(key_ids[priority_order], return_index=True)[1]]
    labels: list[str] = pc.replace_substring(
        label_texts.take(label_indices), "\xa0", " "
    ).to_pylist()
    if parse_spec.column_type is ColumnType.CATEGORY:
        label_order = _rank_labels(labels, declared_categories or (), parse_spec)
        label_indices, labels = label_indices[label_order], [labels[index] for index in label_order]
    code_by_key_id = np.full(len(unique_values), np.nan)
    code_by_key_id[key_ids[label_indices]] = np.arange(len(labels))
    codes = code_by_key_id[key_ids]

    fix = Fix(_("It is an answer"), ReadOptionsOverride({"marks_answer": {name: True}}))
    findings = [
        replace(finding, fixes=(fix,))
        for finding in parse_messages.make_missing_token_findings(name, unique_values, is_missing)
    ]
    if len(labels) < len(priority_order):
        findings += parse_messages.make_merged_value_findings(name, unique_values, codes, labels)
    return Column(
        name, parse_spec, unique_values.expand_to_rows(codes), tuple(labels), cells
    ), findings


def _infer_codes_and_tokens(
    name: str, column_type: ColumnType, unique_values: UniqueValues, context: ParseContext
) -> ParseSpec:
    present_values = unique_values.raw_values.filter(unique_values.is_present)
    missing_tokens = unique_values.raw_values.filter(~unique_values.is_present).to_pylist()
    category_tokens = missing_values.find_category_tokens(
        missing_tokens + present_values[:1000].to_pylist(), context.is_na_missing
    )
    parse_spec = ParseSpec(column_type, has_extended_notation=True)
    if len(present_values) and unique_values.has_digit[unique_values.is_present].all():
        if (
            match_regex(present_values, r"^\d+$").all()
            and match_regex(present_values, r"^0\d|\d{16}").any()
        ):
            lengths = pc.unique(pc.binary_length(present_values)).to_pylist()
            return replace(parse_spec, code_length=lengths[0] if len(lengths) == 1 else 0)
        has_numeric_labels = match_regex(present_values, r"^-?(0|[1-9]\d{0,14})([.,]\d*)?$").all()
        if has_numeric_labels and not has_significant_decimals(name, unique_values):
            return replace(
                parse_spec,
                decimal=unique_values.numbers.infer_decimal() or ".",
                has_numeric_labels=True,
            )
    return replace(
        parse_spec,
        category_tokens=tuple(
            token for token in category_tokens if token in map(normalize_text, missing_tokens)
        ),
    )


def _is_genotype_column(unique_values: UniqueValues) -> bool:
    """Return whether the values are allele pairs, in which letter case encodes dominance."""
    if len(unique_values) > _MAX_EXAMINED_VALUES:
        return False
    texts = unique_values.raw_values.to_pylist()
    is_pair = np.array([bool(_GENOTYPE.fullmatch(text.lower())) for text in texts], bool)
    has_both_cases = np.array([text not in (text.lower(), text.upper()) for text in texts], bool)
    pairs = {text for text, is_match in zip(texts, is_pair, strict=True) if is_match}
    return (
        unique_values.count_rows(is_pair)
        >= 0.8 * unique_values.count_rows(unique_values.is_present)
        and bool((is_pair & has_both_cases).any())
        # Grades such as AA and BB use several letters; the genotypes of one locus share theirs.
        and len(set(map(str.lower, pairs))) == 1 < len(pairs)
    )


def _get_missing_keys(parse_spec: ParseSpec) -> set[str]:
    missing_tokens = missing_values.get_missing_tokens(parse_spec.has_extended_notation)
    return set(map(normalize_category, missing_tokens)) - set(
        map(normalize_category, parse_spec.category_tokens)
    )


def _get_labels_and_keys(
    unique_values: UniqueValues, context: ParseContext, parse_spec: ParseSpec
) -> tuple[pa.Array, pa.Array]:
    """Return `(labels, keys)` per unique value. Values of one category have equal keys."""
    label_texts, keys = unique_values.raw_values, unique_values.category_keys
    if parse_spec.is_exact_match:
        return label_texts, pc.binary_join(pc.utf8_split_whitespace(label_texts), " ")
    if parse_spec.has_numeric_labels:
        numbers = unique_values.numbers.get_values(context.layout.decimal or parse_spec.decimal)
        formatted_numbers = pa.array(
            [format_cell(number) for number in numbers.tolist()], pa.string()
        )
        label_texts, keys = (
            pc.if_else(np.isnan(numbers), original, formatted_numbers)
            for original in (label_texts, keys)
        )
    elif parse_spec.code_length:
        code_texts = label_texts
        if parse_spec.has_extended_notation:
            code_texts = pc.replace_substring_regex(label_texts, r"\.0$", "")
        is_digits, padded_codes = (
            match_regex(code_texts, r"^\d+$"),
            pc.utf8_lpad(code_texts, parse_spec.code_length, "0"),
        )
        label_texts, keys = (
            pc.if_else(is_digits, padded_codes, original) for original in (label_texts, keys)
        )
    for synonyms in parse_spec.get_synonyms():
        keys = pc.if_else(pc.is_in(keys, pa.array(synonyms)), synonyms[0], keys)
    return label_texts, keys


def _rank_labels(
    labels: list[str], declared_categories: tuple[str, ...], parse_spec: ParseSpec
) -> list[int]:
    """Return the indices that sort `labels` in declared order, then in natural order (2 < 10)."""
    declared_indices = {
        normalize_text(label): index for index, label in enumerate(declared_categories)
    }

    def get_sort_key(index: int) -> tuple[object, ...]:
        label = normalize_text(labels[index])
        parts = re.split(r"(\d{1,15})", label)
        is_number = parse_spec.has_numeric_labels and re.fullmatch(r"-?\d+(\.\d+)?", label)
        natural_key = [int(part) if position % 2 else part for position, part in enumerate(parts)]
        numeric_value = float(label) if is_number else np.inf
        return (
            declared_indices.get(label, len(declared_categories)),
            numeric_value,
            natural_key,
            labels[index],
        )

    return sorted(range(len(labels)), key=get_sort_key)
