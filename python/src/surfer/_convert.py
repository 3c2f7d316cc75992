"""Turns Python's graph containers into the arrays that the library takes."""

import csv
import io
import itertools
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import call

_SAMPLE_ROWS = 128
_ROLES = ("source", "target", "weight")


@dataclass
class Input:
    """A call that builds a graph, and how to name its nodes."""

    method: str
    arguments: dict[str, Any]
    arrays: list[NDArray[Any] | None]
    edge_count: int | None = None  # None if it is unknown
    labels: NDArray[Any] | None = None  # by id, if the ids are not the nodes themselves
    id_type: np.dtype[Any] | None = None


def convert_graph(graph: Any, options: dict[str, Any]) -> Input:
    """Returns the call for any supported container."""
    if options.get("weight", "") is None:  # as in NetworkX
        options = options | {"weight": "none"}
    is_path = isinstance(graph, str | os.PathLike)
    if is_path or isinstance(graph, list) and graph and all(isinstance(path, str | os.PathLike) for path in graph):
        return Input("graph.load", {"paths": [graph] if is_path else graph, "options": _convert_file_options(options)}, [])
    if isinstance(graph, tuple) and len(graph) in (2, 3):
        return _convert_arrays(graph[0], graph[1], graph[2] if len(graph) == 3 else None, options)
    if hasattr(graph, "tocsr"):
        return _convert_matrix(graph, options)
    if hasattr(graph, "column_names") or hasattr(graph, "columns"):
        return _convert_table(graph, options)
    raise TypeError(
        f"got a graph of type {type(graph).__name__}: expected a path, a list of paths, a SciPy sparse matrix, "
        "a tuple (sources, targets) or (sources, targets, weights), or a pandas, Polars or Arrow table"
    )


def _convert_file_options(options: dict[str, Any]) -> dict[str, Any]:
    """Accepts a column's number for its name, and one node file for a list."""
    options = options | {role: str(options[role]) for role in _ROLES if isinstance(options.get(role), int)}
    if isinstance(options.get("nodes"), str | os.PathLike):
        options["nodes"] = [options["nodes"]]
    return options


def convert_weights(weights: Any) -> NDArray[np.float64]:
    """Returns a contiguous float64 vector, without a copy if weights is one."""
    array = np.asarray(weights)
    if array.dtype.kind == "c" or array.ndim != 1:
        raise ValueError(f"weights must be a one-dimensional array of real numbers, got {array.dtype} of shape {array.shape}")
    return np.ascontiguousarray(array, np.float64)


def _convert_matrix(matrix: Any, options: dict[str, Any]) -> Input:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"the matrix has shape {matrix.shape}: expected a square")
    if matrix.format == "csc":
        options = options | {"transpose": not options.get("transpose", False)}
    else:
        matrix = matrix.tocsr()
    index_type, count = np.promote_types(matrix.indptr.dtype, matrix.indices.dtype), int(matrix.indptr[-1])
    offsets, columns = np.ascontiguousarray(matrix.indptr, index_type), np.ascontiguousarray(matrix.indices[:count], index_type)
    return Input(
        "graph.from_csr", options, [offsets, columns, convert_weights(matrix.data[:count])], count + len(offsets), None, np.dtype(np.int64)
    )


def _convert_ids(column: Any) -> NDArray[Any]:
    if isinstance(column, list | tuple) and not all(type(value) is int and -(2**63) <= value < 2**63 for value in column):
        return np.fromiter(column, object, len(column))  # asarray would turn mixed ids into strings, and tuples into rows
    array = np.asarray(column)
    if array.ndim != 1:
        raise ValueError(f"sources and targets must be one-dimensional, got shape {array.shape}")
    return array


def _convert_arrays(sources: Any, targets: Any, weights: Any, options: dict[str, Any]) -> Input:
    sources, targets = _convert_ids(sources), _convert_ids(targets)
    if len(sources) != len(targets):
        raise ValueError(f"got {len(sources)} sources and {len(targets)} targets")
    weights = None if weights is None else convert_weights(weights)
    if weights is not None and len(weights) != len(sources):
        raise ValueError(f"got {len(weights)} weights for {len(sources)} edges")
    same_kind = sources.dtype.kind == targets.dtype.kind or sources.dtype.kind + targets.dtype.kind in ("iu", "ui")
    id_type = np.promote_types(sources.dtype, targets.dtype) if same_kind else np.dtype(object)
    if id_type.kind in "iu":
        wide_type = np.promote_types(id_type, np.int32 if id_type.kind == "i" else np.uint32)
        arrays = [np.ascontiguousarray(sources, wide_type), np.ascontiguousarray(targets, wide_type)]
        return Input("graph.from_ids", options, [*arrays, weights], len(sources), None, id_type)

    values = list(itertools.chain(*(array if array.dtype.kind in "mM" else array.tolist() for array in (sources, targets))))
    indices = dict(zip(dict.fromkeys(values), itertools.count()))
    if any(_is_missing(label) for label in indices):
        row = next(i for i, value in enumerate(values) if _is_missing(value)) % len(sources)
        raise ValueError(f"row {row}: the source or target is missing")
    ids = np.fromiter(map(indices.__getitem__, values), np.uint32, len(values))
    labels = np.fromiter(indices, id_type if sources.dtype == targets.dtype else object, len(indices))
    return Input("graph.from_ids", options, [ids[: len(sources)], ids[len(sources) :], weights], len(sources), labels)


def _is_missing(value: Any) -> bool:
    """Recognises None, NaN, NaT and pandas.NA, whose comparisons are NA."""
    return value is None or (differs := value != value) is not False and differs is not np.False_


def _convert_table(table: Any, options: dict[str, Any]) -> Input:
    keys = list(table.column_names if hasattr(table, "column_names") else table.columns)
    names, sample = [str(key) for key in keys], io.StringIO()
    writer = csv.writer(sample)
    writer.writerow(names)
    writer.writerows(zip(*(np.asarray(table[key][:_SAMPLE_ROWS]).tolist() for key in keys), strict=True))
    text = sample.getvalue().replace("\0", " ")  # which would make it a binary file
    is_square = len(table) == len(keys) and not {"source", "target"} & options.keys()
    if is_square and (len(keys) > _SAMPLE_ROWS or call("graph.detect_matrix", None, text, quick=True)[0]):
        raise ValueError(
            "the table is square: pass scipy.sparse.csr_array(table.to_numpy()) if it is an adjacency matrix, "
            "or name the source and target columns if each row is an edge"
        )
    # As in a file, a column is a name or a number from 1.
    given = {role: options[role] for role in _ROLES if role in options}
    chosen: dict[str, str] = {role: str(keys.index(key) + 1 if key in keys else key) for role, key in given.items()}
    if len(chosen) < 3:
        chosen = call("graph.detect_columns", None, {"sample": text, **chosen}, quick=True)[0]

    def get_column(role: str) -> Any:
        name = chosen.get(role, "none")
        if role == "weight" and name == "none":
            return None
        if name.isdecimal() and 1 <= int(name) <= len(keys):
            return table[keys[int(name) - 1]]
        if name not in names:
            raise ValueError(f"the table has no {role} column {name!r}: its columns are {names}")
        return table[keys[names.index(name)]]

    options = {key: value for key, value in options.items() if key not in _ROLES}
    return _convert_arrays(get_column("source"), get_column("target"), get_column("weight"), options)
