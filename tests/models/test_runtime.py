import numpy as np
import onnx
import onnx.parser
import psutil
import pytest

from models.runtime import BATCH, Network, open_flexible, open_freed

RANDOM = np.random.default_rng(0)


def save(folder, text):
    onnx.save(
        onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 13]>' + text), folder / "n"
    )
    return folder / "n"


@pytest.mark.parametrize("batch", ["n", 1, 3])
@pytest.mark.parametrize("count", [1, 4, 2 * BATCH + 1])
def test_any_number_of_items_runs_whatever_the_networks_batch(tmp_path, batch, count):
    shape = f"float[{batch}, 2]"
    path = save(tmp_path, f"g ({shape} x) => ({shape} a, {shape} b) {{ a = Neg(x) b = Abs(x) }}")
    items = RANDOM.normal(size=(count, 2)).astype(np.float32)
    np.testing.assert_array_equal(Network(path, "cpu").run(items), [-items, np.abs(items)])


@pytest.mark.parametrize("threads", [1, 5])
def test_omp_num_threads_bounds_a_networks_threads(tmp_path, monkeypatch, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
    path = save(tmp_path, "g (float[1, 2] x) => (float[1, 2] y) { y = Neg(x) }")
    # The first network also starts whatever the runtime shares among all.
    networks = [Network(path, "cpu")]
    before = {thread.id for thread in psutil.Process().threads()}
    networks.append(Network(path, "cpu"))
    assert len({thread.id for thread in psutil.Process().threads()} - before) == threads - 1


def test_a_network_that_depends_on_its_traced_shape_keeps_it(tmp_path):
    def check(network):
        network.run(np.ones((2, 4)))

    head = "g (float[1, 4] x) => (float[1, 2, 2] y) <int64[3] s = {%d, 2, 2}> { y = Reshape(x, s) }"
    assert open_flexible(save(tmp_path, head % -1), "cpu", (0,), check).shape == (0, 4)
    assert open_flexible(save(tmp_path, head % 1), "cpu", (0,), check).shape == (1, 4)


@pytest.mark.parametrize("slope", ["float[3, 1, 1]", "float[3]"])
def test_a_freed_network_computes_prelu_as_its_file_does(tmp_path, slope):
    # MXNet's exporter, which wrote SFace, lists the weights among the inputs.
    path = save(
        tmp_path,
        f"g (float[1, 3, 3, 3] x, {slope} a = {{0.25, -0.5, 1.5}}) => (float[1, 3, 3, 3] y)"
        "{ y = PRelu(x, a) }",
    )
    items = RANDOM.normal(size=(5, 3, 3, 3))
    freed = open_freed(path, "cpu", (0,))
    np.testing.assert_allclose(freed.run(items), Network(path, "cpu").run(items), atol=1e-6)
