"""The command's options, the Python keywords and `Settings` stay consistent."""

import re
from annotationlib import Format
from dataclasses import fields
from inspect import Parameter, getdoc, signature

import pytest

import morphoscope as ms
from morphoscope.cli.probe import run_command as command
from probing.report import write_report
from probing.settings import Settings
from probing.study import run_study


def get_defaults(function):
    return {name: parameter.default for name, parameter in signature(function).parameters.items()}


@pytest.mark.parametrize("function", [command, ms.probe, ms.probe_arrays])
def test_every_setting_is_a_keyword_with_the_same_default(function):
    assert Settings.from_arguments(get_defaults(function)) == Settings()


def test_the_command_has_the_keywords_and_defaults_of_probe():
    options, keywords = get_defaults(command), get_defaults(ms.probe)
    assert options.keys() == keywords.keys()
    other_names = options.keys() - {field.name for field in fields(Settings)} - {"out"}
    assert {name for name in other_names if options[name] != keywords[name]} == set()


@pytest.mark.parametrize(
    "function",
    [
        *(ms.probe, ms.probe_arrays, ms.write_report, write_report, run_study, ms.Dump),
        *(ms.Results.read, ms.Results.plot, ms.Results.select, ms.Patches.read),
    ],
)
def test_every_public_parameter_is_typed_and_documented(function):
    parameters = dict(signature(function, annotation_format=Format.STRING).parameters)
    parameters.pop("self", None)
    arguments = getdoc(function).partition("Args:\n")[2].partition("\n\n")[0]
    documented = ", ".join(re.findall(r"(?m)^    \*?(\w[\w, ]*):", arguments)).split(", ")
    assert sorted(documented) == sorted(parameters)
    for parameter in parameters.values():
        assert parameter.kind != Parameter.VAR_KEYWORD and parameter.annotation != Parameter.empty
