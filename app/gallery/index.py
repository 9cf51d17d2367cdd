"""FAISS indexes that propose candidates for one channel. Their scores are never reported."""

from collections.abc import Sequence
from typing import Any

import faiss
import numpy as np

from app.fusion.samples import Floats, Ints
from app.gallery.roster import with_room
from models.devices import Device, uses_cuda
from models.errors import SetupError

TRAINING_ROWS = 1024
GPU_MAX_K = 2048


class CompressedStore:
    """PQ fast-scan, at four bits for every two dimensions.

    Removing from FAISS renumbers every later row. So a cleared code is overwritten where it lies,
    which also erases it, and its position is used again.
    """

    def __init__(self, training: Floats) -> None:
        self._padding = training.shape[1] % 2
        dim = training.shape[1] + self._padding
        self._index = faiss.IndexPQFastScan(dim, dim // 2, 4, faiss.METRIC_INNER_PRODUCT)
        self._index.pq.cp.niter = 8
        self._index.pq.cp.min_points_per_centroid = 1
        rows = max(min(len(training), TRAINING_ROWS), 16)
        self._index.train(self._pad(np.resize(training, (rows, training.shape[1]))))
        self._packer = self._index.get_CodePacker()  # type: ignore[attr-defined]
        self._free: list[int] = []

    def add(self, vectors: Floats) -> Ints:
        """Store (n, dim) vectors, and give their positions."""
        reused = [self._free.pop() for _ in range(min(len(self._free), len(vectors)))]
        self._overwrite(reused, vectors[: len(reused)])
        first = self._index.ntotal
        if len(vectors) > len(reused):
            self._index.add(self._pad(vectors[len(reused) :]))
        return np.array([*reused, *range(first, self._index.ntotal)], np.int64)

    def clear(self, positions: Ints) -> None:
        blank = np.zeros((len(positions), self._index.d - self._padding), np.float32)
        self._overwrite(positions.tolist(), blank)
        self._free += positions.tolist()

    def search(self, queries: Floats, k: int) -> Ints:
        """(Q, k) positions, −1 where there are too few."""
        return self._index.search(self._pad(queries), k)[1]

    def _overwrite(self, positions: list[int], vectors: Floats) -> None:
        if positions:
            codes = self._index.pq.compute_codes(self._pad(vectors))
            stored = faiss.rev_swig_ptr(self._index.codes.data(), self._index.codes.size())
            blocks = stored.reshape(-1, self._packer.block_size)
            for position, code in zip(positions, codes, strict=True):
                block, offset = divmod(position, self._packer.nvec)
                self._packer.pack_1(code, offset, blocks[block : block + 1])

    def _pad(self, vectors: Floats) -> Floats:
        # Waking OpenMP threads costs more than these small jobs, and the setting is per thread.
        faiss.omp_set_num_threads(1)
        return np.pad(vectors, ((0, 0), (0, 1))) if self._padding else vectors


class AppendOnlyStore:
    """For an index that cannot remove, as on a GPU. Cleared rows stay until the next epoch."""

    def __init__(self, index: Any) -> None:
        self._index = index

    def add(self, vectors: Floats) -> Ints:
        first = self._index.ntotal
        self._index.add(vectors)
        return np.arange(first, self._index.ntotal)

    def clear(self, positions: Ints) -> None:
        """`ChannelIndex` forgets whose they were, so they are never proposed."""

    def search(self, queries: Floats, k: int) -> Ints:
        # Cleared rows can take places on the list, so ask for more.
        return self._index.search(queries, min(2 * k, GPU_MAX_K))[1]


Store = CompressedStore | AppendOnlyStore


def use_gpu(device: Device) -> bool:
    gpu = uses_cuda(device, "faiss")
    if device == "cuda" and not gpu:
        raise SetupError(
            "no_gpu",
            "The indexes were asked to run on CUDA, but FAISS sees no GPU. Replace faiss-cpu with "
            "faiss-gpu (see docs/scaling.md), or set the device to 'auto' or 'cpu'.",
        )
    return gpu


def new_store(training: Floats, gpu: bool) -> Store:
    if not gpu:
        return CompressedStore(training)
    # Resources are not thread-safe, and one epoch's index is filled while another's is searched.
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(128 << 20)
    config = faiss.GpuIndexFlatConfig()
    config.useFloat16 = True
    return AppendOnlyStore(faiss.GpuIndexFlatIP(resources, training.shape[1], config))


def picked_products(matrix: Floats, picks: Sequence[Ints], queries: Floats) -> Floats:
    """`matrix[rows] @ query` for each query's rows, in one column. Copying them takes longer."""
    products = [np.empty((len(rows), 1), np.float32) for rows in picks]
    queries = np.ascontiguousarray(queries, np.float32).reshape(len(picks), matrix.shape[1])
    for own, query, rows in zip(products, queries, picks, strict=True):
        pointers = map(faiss.swig_ptr, (own, query, matrix, rows))
        faiss.fvec_inner_products_by_idx(*pointers, len(query), 1, len(rows))  # type: ignore[attr-defined]
    return np.concatenate(products)


class ChannelIndex:
    """Maps a store's positions to people."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._owners: Ints = np.zeros(1, np.int64)
        """Person + 1 at position + 1, so that a missing result and a free position both give 0."""
        self._positions: dict[int, list[int]] = {}

    def forget(self, persons: Ints) -> None:
        held = [self._positions.pop(person, []) for person in persons.tolist()]
        positions = np.array([position for each in held for position in each], np.int64)
        self._store.clear(positions)
        self._owners[positions + 1] = 0

    def add(self, owners: Ints, vectors: Floats) -> None:
        if not len(owners):
            return
        positions = self._store.add(vectors)
        self._owners = with_room(self._owners, int(positions.max()) + 2)
        self._owners[positions + 1] = owners + 1
        for person, position in zip(owners.tolist(), positions.tolist(), strict=True):
            self._positions.setdefault(person, []).append(position)

    def search(self, queries: Floats, k: int) -> Ints:
        """(Q, at least k) persons, with repeats, and −1 for nobody."""
        return self._owners[self._store.search(queries, k) + 1] - 1
