"""Features are hashes, and every trained encoder has a vector for each."""

import numpy as np
from daps.library import features, terms


def features_of(number):
    """A predicate on a type, of a literal and a function, and its tree."""

    def symbol(tag, offset):
        return bytes([tag]) + (7919 * number + offset).to_bytes(4)

    function = bytes([terms.LAMBDA]) + symbol(terms.CONSTANT, 3) + bytes([terms.CLOSE])
    term = symbol(terms.PREDICATE, 0) + bytes([terms.ON_TYPE]) + symbol(terms.CONSTANT, 1)
    term += symbol(terms.LITERAL, 2) + function + bytes([terms.CLOSE])
    tree, found = terms.parse(np.frombuffer(bytearray(term), np.uint8)), np.zeros(64, np.uint32)
    name = np.frombuffer(bytearray(f"Nat.addComm_{number}".encode()), np.uint8)
    count = features.name_features(name, found, features.statement_features(tree, found))
    return found[:count].tolist(), tree


def test_encoders_get_the_tokens_that_they_were_trained_on():
    found = [feature for number in range(100) for feature in features_of(number)[0]]
    tokens = [feature for feature in found if features.kind_of(feature) != features.SHAPE]
    assert (len(tokens), sum(tokens)) == (1000, 2223344772124)


def test_a_feature_is_the_same_wherever_it_is_computed():
    for number in range(100):
        found, tree = features_of(number)
        symbol, on_type = tree[0, terms.SYMBOL], tree[0, terms.TYPE]
        alone = (
            features.feature_of(symbol, features.CONSTANT),
            features.typed_feature(symbol, on_type),
        )
        assert set(alone) <= {feature & ~features.ZONES for feature in found}
