"""The published schema, the record's types and real records all say the same."""

import gzip
import json
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from typing import get_args, get_type_hints

import jsonschema
import numpy as np
import pytest
from conftest import ROOT, SAMPLES, records
from fixtures import hiding

import keras_steg

SCHEMA = json.loads(files("keras_steg.scanning").joinpath("record.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
PARTS = {"Record": SCHEMA} | {
    f"{name.title()}Record": SCHEMA["$defs"][name] for name in ("call", "coverage", "endpoint", "finding", "note")
}


@pytest.fixture(scope="module")
def flagged():
    return keras_steg.scan(SAMPLES / "calls.pcap")[1]


def test_the_schema_has_the_keys_of_the_types_and_the_manual():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    assert set(PARTS) == {name for name in keras_steg.__all__ if name.endswith("Record")}
    manual = (ROOT / "docs/scanning.md").read_text()
    for name, part in PARTS.items():
        assert list(get_type_hints(getattr(keras_steg, name))) == list(part["properties"]) == part["required"]
        assert [key for key in part["required"] if f"`{key}`" not in manual] == []
    assert list(get_args(get_type_hints(keras_steg.Record)["verdict"])) == SCHEMA["properties"]["verdict"]["enum"]


def test_records_of_every_kind_are_valid(write, tmp_path, speech):
    for number, name in enumerate(list(hiding.HIDING)[::6]):
        made = hiding.HIDING[name](np.random.default_rng(1), speech[:80_000])
        write(f"{number}{made.suffix}", made.content)
    write("notes.txt", b"Not a call."), write("a.zip", b"PK\3\4"), write("short.ulaw", b"\xff" * 999)
    write("cut.pcap", (SAMPLES / "calls.pcap").read_bytes()[:9999])
    found = keras_steg.scan(tmp_path, SAMPLES / "office")
    assert {record["verdict"] for record in found} == set(SCHEMA["properties"]["verdict"]["enum"])
    for record in json.loads(json.dumps(found, allow_nan=False)):
        VALIDATOR.validate(record)
        assert list(record) == SCHEMA["required"]


def test_alerts_are_valid():
    command = [Path(sys.executable).with_name("keras-steg"), "scan", "--jsonl", "--only", "stego", "-"]
    done = subprocess.run(command, input=gzip.compress((SAMPLES / "calls.pcap").read_bytes()), capture_output=True)
    alert, result = records(done.stdout)
    assert alert["event"] == "alert" and VALIDATOR.is_valid(alert) and VALIDATOR.is_valid(result)


@pytest.mark.slow
def test_real_traffic_is_valid(data):
    for record in keras_steg.scan(data / "cases"):
        VALIDATOR.validate(record)


@pytest.mark.parametrize(
    "change",
    [{"verdict": "clean"}, {"findings": []}, {"ssrc": "0x729b"}, {"source": {"address": "::1"}}, {"end": "today"}],
    ids=str,
)
def test_the_schema_refuses_wrong_records(flagged, change):
    assert VALIDATOR.is_valid(flagged) and not VALIDATOR.is_valid(flagged | change)


def test_where_and_when(flagged):
    assert flagged["source"] == {"address": "192.0.2.1", "port": 20002}
    assert flagged["destination"] == {"address": "192.0.2.2", "port": 30002}
    assert (flagged["ssrc"], flagged["end"], flagged["preset"]) == (0x729B, "2023-11-14T22:13:36.180Z", "g729")
