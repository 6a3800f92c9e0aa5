"""Stored keys are independent of field names."""

from dataclasses import dataclass

import pytest

from morphdata.files.records import (
    from_stored,
    read_records,
    stored_keys,
    to_stored,
    write_records,
)


@stored_keys("word", "p")
@dataclass
class Prediction:
    token: str
    probability: float | None = None


def test_a_record_round_trips_through_its_stored_keys():
    stored = to_stored(Prediction("a", 0.5), "first.")
    assert stored == {"first.word": "a", "first.p": 0.5}
    assert from_stored(Prediction, stored | {"word": "b"}, "first.") == Prediction("a", 0.5)
    assert from_stored(Prediction, {"word": "b"}) == Prediction("b")


def test_csv_columns_are_the_stored_keys(tmp_path):
    records, path = [Prediction("=a", 0.5), Prediction("b")], tmp_path / "records.csv"
    write_records(path, Prediction, records)
    assert path.read_text() == "word,p\n'=a,0.5\nb,\n"
    assert list(read_records(path, Prediction)) == records


def test_a_field_without_a_stored_key_is_rejected():
    with pytest.raises(TypeError, match=r"fields \['token', 'probability'\], but stored keys"):
        stored_keys("word")(Prediction)
