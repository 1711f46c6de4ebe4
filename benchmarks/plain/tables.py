"""A published file to float32 Parquet with pandas, in chunks, as it must to stay in memory."""

import sys
from base64 import b64decode
from itertools import islice
from xml.etree.ElementTree import iterparse

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

CHUNK = 100_000
LABELS = {"nsl-kdd": "41", "kdd99": "41", "unsw-nb15": "attack_cat", "iscx2012": "Tag"}


def xml_rows(file):
    for _, element in iterparse(file):
        if element.tag == "Flow":
            yield {child.tag: child.text for child in element}
            element.clear()


def chunks(format, file):
    if format == "iscx2012":
        rows = xml_rows(file)
        while len(chunk := pd.DataFrame(islice(rows, CHUNK))):
            chunk["payload"] = chunk.pop("sourcePayloadAsBase64").fillna("").map(b64decode)
            for name in chunk.filter(like="DateTime"):
                chunk[name] = pd.to_datetime(chunk[name])
            yield chunk.astype(dict.fromkeys(chunk.filter(regex="^total|Port$"), "float32"))
    elif format == "parquet":
        yield from (batch.to_pandas() for batch in pq.ParquetFile(file).iter_batches(CHUNK))
    else:
        for chunk in pd.read_csv(file, chunksize=CHUNK, header=None if "kdd" in format else 0):
            if format == "cse-cic-ids2018":
                start = pd.to_datetime(chunk.pop("Timestamp"), format="%d/%m/%Y %H:%M:%S")
                chunk["start"] = start + pd.to_timedelta(12 * (start.dt.hour < 8), unit="h")
            yield chunk.rename(columns=str)


def main(format, file, output):
    writer, options = (
        None,
        {"compression": "lz4", "use_dictionary": False, "write_statistics": False},
    )
    for chunk in chunks(format, file):
        chunk = chunk.astype(dict.fromkeys(chunk.select_dtypes("number"), "float32"))
        chunk["label"] = chunk.pop(LABELS.get(format, "Label")).str.strip().str.lower()
        table = pa.Table.from_pandas(chunk, preserve_index=False)
        writer = writer or pq.ParquetWriter(output, table.schema, **options)
        writer.write_table(table)
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
