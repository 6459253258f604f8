"""Reading a GraphQL document: its text without layout, its operation's name, and whether it mutates.

graphql-core is imported on first use, because that took 0.45 s on a busy machine and most sites never need it.
"""

import re
from functools import lru_cache

GRAPHQL_START = re.compile(r"\s*(?:#.*\s*)*(?:(?:query|mutation|subscription|fragment)\b[^{]*)?\{\s*[\w.]")
GRAPHQL_WORD = re.compile(r'"""[\s\S]*?"""|"(?:\\.|[^"\\])*"|#.*|[\w.+-]+|[^\s,]')
OPERATION_STARTS = ("query ", "mutation ", "subscription ")


def without_layout(text: str) -> str:
    """A document's words with one space between them, and no comments or commas. Other text is left as it is.

    This spelling is a field's value in stored tasks and misses, so graphql-core's printer cannot replace it.
    """
    if not GRAPHQL_START.match(text):
        return text
    return " ".join(word for word in GRAPHQL_WORD.findall(text) if not word.startswith("#"))


def operation_name(document: str) -> str:
    """The name of the operation with which a document starts: `Cart` for `query Cart { items }`, or else ""."""
    if not document.startswith(OPERATION_STARTS):
        return ""
    # Only the start is read. Parsing a one-line query whole takes 200 µs, which every new document would pay.
    return _name_after_keyword(" ".join(document.split(" ", 2)[:2]))


@lru_cache(maxsize=1024)
def _name_after_keyword(start: str) -> str:
    from graphql import GraphQLSyntaxError, Lexer, Source, TokenKind

    lexer = Lexer(Source(start))
    try:
        lexer.advance()
        token = lexer.advance()
    except GraphQLSyntaxError:
        return ""
    return str(token.value) if token.kind is TokenKind.NAME else ""


def has_mutation(document: str) -> bool:
    """Whether any operation is a mutation. A document that has the word and cannot be parsed counts as one."""
    return "mutation" in document and _defines_mutation(document)


@lru_cache(maxsize=1024)
def _defines_mutation(document: str) -> bool:
    from graphql import GraphQLSyntaxError, OperationDefinitionNode, OperationType, parse

    try:
        definitions = parse(document, no_location=True).definitions
    except (GraphQLSyntaxError, RecursionError):
        return True
    operations = (each for each in definitions if isinstance(each, OperationDefinitionNode))
    return any(each.operation is OperationType.MUTATION for each in operations)
