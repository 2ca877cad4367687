import pytest

from distill.base.errors import InputError
from distill.ud.enhanced import check_graph, collapse_empty_nodes
from distill.ud.sentence import EmptyNode, Sentence, Word


def graph(words, nodes):
    return Sentence(
        [Word(n, "a", deps=deps) for n, deps in enumerate(words, 1)],
        empty_nodes=[EmptyNode(1, n, deps=deps) for n, deps in enumerate(nodes, 1)],
        line=1,
    )


def test_paths_through_empty_nodes_become_edges():
    sentence = graph(["0:root", "1:dep|1.2:obj", "_"], ["0:root|1:conj:and", "1.1:xcomp"])
    assert collapse_empty_nodes(sentence) == [
        [(0, "root")],
        [(1, "dep"), (0, "root>xcomp>obj"), (1, "conj:and>xcomp>obj")],
        [],
    ]


def test_cycles_and_dead_ends_are_dropped():
    sentence = graph(["0:root|1.1:nsubj", "1.2:obj|1.9:obl"], ["1:acl|1.2:dep", "1.1:xcomp"])
    assert collapse_empty_nodes(sentence) == [[(0, "root")], [(1, "acl>xcomp>obj")]]


@pytest.mark.parametrize(
    ("word", "node", "line"), [("3:dep", "1:dep", 3), ("1.2:dep", "1:dep", 3), ("_", "7:dep", 2)]
)
def test_edges_from_nowhere_are_refused(word, node, line):
    with pytest.raises(InputError, match=f"f:{line}: the enhanced head"):
        check_graph(graph(["0:root", word], [node]), "f")
