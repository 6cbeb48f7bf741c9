"""Rows from Parquet files, and from data sets on the Hugging Face hub."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.config.files import read_bytes, require_size, suggest
from harness.config.hub import configure_hub
from harness.config.suite import TaskSource
from harness.errors import UserError
from harness.suites.row import Row, require_row_count


def parquet_rows(path: Path, name: str) -> Iterator[Row]:
    """Read by pyarrow, as `datasets` does it, but without that library's calls to the hub."""
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(read_bytes(path, name)))
        require_row_count(file.metadata.num_rows, name)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        require_size(sum(group.total_byte_size for group in groups), name)
        return _table_rows(file.read(), name)
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"{name}: not a Parquet file that can be read: {error}") from None


def hub_rows(source: TaskSource, folder: Path, where: str) -> Iterator[Row]:
    configure_hub()
    import datasets

    local = folder / str(source.hub)
    name = f"{source.hub} ({source.split})" if source.split else str(source.hub)
    # Otherwise every load is reported to a download counter, even that of a local folder.
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    datasets.disable_progress_bars()
    try:
        splits = datasets.load_dataset(
            str(local) if local.is_dir() else source.hub, source.name, revision=source.revision
        )
    except Exception as error:  # the hub's client and each format's reader have their own errors
        raise UserError(
            f"{where}: the data set {source.hub} could not be loaded: {error}\n"
            "Check its name and the network. A gated data set needs $HF_TOKEN."
        ) from None
    split = source.split or (next(iter(splits)) if len(splits) == 1 else "")
    if split not in splits:
        cause = f"has no split `{split}`" if split else "needs `split`"
        raise UserError(f"{where}: the data set {source.hub} {cause}. {suggest(split, splits)}")
    require_row_count(len(splits[split]), name)
    return _table_rows(splits[split].data.table, name)


def _table_rows(table: Any, name: str) -> Iterator[Row]:
    records = table.to_pylist()
    # Dates, decimals and bytes become text, as in every other format.
    for column in table.schema:
        if str(column.type) not in ("string", "large_string", "int64", "int32", "bool", "double"):
            for record in records:
                record[column.name] = json.loads(json.dumps(record[column.name], default=str))
    return (Row(fields, f"{name}, row {number}") for number, fields in enumerate(records, 1))
