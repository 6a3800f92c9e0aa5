from importlib.metadata import version

from hypothesis import given
from hypothesis import strategies as st

from morphdata.report.signature import escape_signature_value, format_signature, parse_signature


def test_signature_keeps_zero_omits_empty_values_and_ends_with_the_version():
    signature = format_signature({"seed": 0, "eraser": None, "prefix": "", "chat": False})
    assert signature == f"seed:0|version:{version('morphoscope')}"


@given(st.text("a |:\n\r\\<", min_size=1))
def test_free_text_stays_in_one_field_on_one_line(prompt):
    signature = format_signature({"prompt": prompt, "seed": 1})
    fields = parse_signature(signature)
    assert list(fields) == ["prompt", "seed", "version"] and len(signature.splitlines()) == 1
    assert (
        fields["prompt"]
        == escape_signature_value(prompt)
        == escape_signature_value(fields["prompt"])
    )
