import pytest

from conformance.pins import Change
from driver.command import REPOSITORY
from mutants.mutations import Mutation, MutationError, read_mutations
from mutants.naming import Naming, read_planted
from mutants.verdicts import Verdict

FIRST, SECOND = ("capture", 1), ("capture", 2)


@pytest.mark.parametrize("mutation", read_mutations(), ids=lambda mutation: mutation.name)
def test_each_mutation_still_fits_the_source(mutation):
    source = (REPOSITORY / mutation.path).read_text()
    assert mutation.apply(source) != source


@pytest.mark.parametrize("source", ["a - b;", "a + b; a + b;"])
def test_a_mutation_that_does_not_match_exactly_once_is_an_error(source):
    with pytest.raises(MutationError, match="times, not once"):
        Mutation("name", "bug", "step.c", "a + b", "a").apply(source)


def test_a_mutation_outlasts_reformatting():
    assert Mutation("name", "bug", "step.c", "a + b", r"\1").apply("f(a +\n    b);") == r"f(\1);"


@pytest.mark.parametrize(
    "mutant, original, word",
    [
        ({"unwinder": {FIRST}}, {}, "caught"),
        ({"guess": {FIRST}, "bad-cfi": {SECOND}}, {"bad-cfi": {SECOND}}, "caught"),
        ({"unwinder": {FIRST}}, {"unwinder": {FIRST}}, "SURVIVED"),
        ({"dump-limit": {FIRST}, "unknown": {SECOND}}, {}, "SURVIVED"),
        ({"unwinder": {FIRST}, "no-cfi": {SECOND}}, {"no-cfi": {FIRST}}, "BLAMED"),
    ],
)
def test_a_mutant_passes_only_by_new_blame_on_the_unwinder_and_none_on_the_cfi(mutant, original, word):
    verdict = Verdict.of(mutant, original)
    assert (str(verdict).split()[0], verdict.passes) == (word, word == "caught")


def test_a_bug_in_recovery_must_break_a_pin():
    assert Verdict.of_recovery([Change("capture", (), "9 registers", "8 registers")]).passes
    assert not Verdict.of_recovery([]).passes


def test_each_mutation_has_its_planted_features():
    assert {mutation.name for mutation in read_mutations()} <= set(read_planted())


@pytest.mark.parametrize(
    "counts, feature, is_named",
    [([3, 2], "operation:DW_OP_rot", True), ([2, 2], "operation:DW_OP_rot", False), ([3], "caller", False)],
)
def test_a_group_leads_with_most_samples_and_must_have_the_planted_feature(counts, feature, is_named):
    groups = [{"count": count, "features": [feature], "causes": [], "sentence": ""} for count in counts]
    assert Naming.of(groups, ["operation:*_rot"]).is_named == is_named
