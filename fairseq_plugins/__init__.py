"""The directory to pass to fairseq as `--user-dir`. Importing it registers everything."""

import logging
import sys

# Importing fairseq logs an installation hint for speech synthesis before a command's own output.
logging.getLogger("fairseq.tasks.text_to_speech").addFilter(
    lambda record: "tensorboardX" not in str(record.msg)
)

from . import criterions, models, patches, speedups, tasks  # noqa: E402

__all__ = ["criterions", "models", "patches", "speedups", "tasks"]

# A copy of this directory may have another name. Aliases prevent `import fairseq_plugins` from
# registering everything a second time.
for _name, _module in list(sys.modules.items()):
    if _name.partition(".")[0] == __name__:
        sys.modules.setdefault("fairseq_plugins" + _name.removeprefix(__name__), _module)
