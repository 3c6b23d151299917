import numpy as np

from phitrack.networks.graph import Graph, quantise
from phitrack.networks.runtime import start_session


def test_a_graph_runs_on_any_length_of_a_named_axis():
    graph = Graph()
    doubled = graph.add("Mul", graph.input("x", ["rows", 2]), 2.0)
    session = start_session(graph.serialise([doubled]))
    for rows in (1, 3):
        assert (session.run(None, {"x": np.ones((rows, 2), np.float32)})[0] == np.full((rows, 2), 2)).all()


def test_quantised_weights_are_close_and_cannot_overflow_a_pair_of_products():
    weights = np.random.default_rng(0).normal(size=(5, 40)) * [[1], [10], [0.1], [0], [3]]
    integers, scales = quantise(weights)
    assert 2 * 255 * int(np.abs(integers).max()) < 2**15
    assert (np.abs(integers * scales[:, None] - weights) <= scales[:, None] / 2).all()
