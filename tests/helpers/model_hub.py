"""Availability of the Hugging Face models that `network` tests load."""

import os
from functools import cache
from importlib.util import find_spec

DEFAULT_MODELS = ("google-t5/t5-small", "FacebookAI/xlm-roberta-base", "distilbert/distilgpt2")
_TIMEOUT_SECONDS = 20


@cache
def is_model_available(name):
    """Return whether the model `name` is cached or can be downloaded."""
    if not find_spec("transformers"):
        return False
    from huggingface_hub import constants, try_to_load_from_cache

    if not constants.HF_HUB_OFFLINE and _is_downloadable(name):
        return True
    filenames = "config.json", "model.safetensors"
    return all(isinstance(try_to_load_from_cache(name, file), str) for file in filenames)


def _is_downloadable(name):
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=_TIMEOUT_SECONDS)
    except HfHubHTTPError:  # The hub is reachable, but does not serve this model.
        return False
    except Exception:  # The type of a connection error depends on the HTTP client.
        # Offline mode prevents each later load from retrying the connection for every file.
        os.environ["HF_HUB_OFFLINE"], constants.HF_HUB_OFFLINE = "1", True
        return False
    return True
