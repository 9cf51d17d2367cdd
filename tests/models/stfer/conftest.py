from unittest.mock import patch

import pytest

from tests.models.stfer.builders import captioned_trainer


@pytest.fixture(scope="package")
def run(tmp_path_factory):
    """The folder of a finished run with text, filtering, routing and all six heads."""
    folder = tmp_path_factory.mktemp("stfer")
    trainer, captions = captioned_trainer(folder)
    # In float32, so that the model does not depend on whether the CPU has bfloat16.
    with patch("torch.cpu._is_avx512_bf16_supported", return_value=False):
        list(trainer.train(captions))
    trainer.save(folder)
    return folder
