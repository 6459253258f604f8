import pytest

from replay_server.requests.fields import parse
from replay_server.requests.roles import graphql_role
from tests.support.recordings import request


@pytest.mark.parametrize(
    ("document", "role", "operation"),
    [
        ("query Cart($n: Int) { items(first: $n) }", "read", "Cart"),
        ("{ gene { id } mutation { id } }", "read", ""),
        ('query { find(text: "} mutation ") }', "read", ""),
        ("fragment F on Cart { id } mutation Add { add { ...F } }", "write", ""),
        ("mutation Add { add(?) }", "write", "Add"),
        ("a mutation in flies", None, ""),
    ],
)
def test_only_an_operation_makes_a_document_a_mutation(document, role, operation):
    call = parse(request("POST /graphql", {"query": document}))
    assert (graphql_role(call), call.operation) == (role, operation)
