"""The method of docs/groups.md, on results that are written by hand."""

import json

import pytest

from conformance.corpus import corpus_captures
from driver.command import unwindiff

PLACES = 100


def run(arch, passed, *failures):
    """`passed` lists the features of PLACES right steps. A failure is a cause, features and a count."""
    findings, first = [], 0
    for cause, features, places in failures:
        ranges = f"{first}-{first + places - 1}"
        steps = [
            {"features": features, "places": places, "ranges": ranges, "shallowest_sample": first, "depth": 2}
        ]
        where = {"id": f"{arch}{first}", "module": "app", "symbol": f"f{first}", "first_sample": first}
        findings.append(
            where
            | {
                "outcome": "short",
                "cause": cause,
                "count": places,
                "ranges": ranges,
                "steps": steps,
                "fails": False,
            }
        )
        first += places
    return {
        **{
            "input": arch,
            "arch": arch,
            "unwinder": "mine",
            "unwinder_version": "1",
            "reference": "execution",
        },
        **{"samples": first + PLACES, "outcomes": {"correct": PLACES, "short": first}, "findings": findings},
        **{"correct_ranges": f"{first}-{first + PLACES - 1}", "causes": {}},
        **{"features": passed, "passed_steps": {f"0-{len(passed) - 1}": PLACES}},
    }


def groups_of(folder, *runs, **more):
    (folder / "results.json").write_text(json.dumps({"version": 1, "runs": runs, **more}))
    return json.loads(unwindiff("report", "--json", "-", folder / "results.json").stdout)["groups"]


@pytest.mark.parametrize(
    "failing, elsewhere, features",
    [
        (["aarch64", "arm"], ["caller"], ["caller", "code-alignment"]),
        (["aarch64", "arm"], ["caller", "code-alignment"], ["caller"]),
        (["aarch64"], ["caller"], ["caller"]),
    ],
)
def test_a_feature_is_named_if_it_alone_parts_several_architectures_from_the_rest(
    tmp_path, failing, elsewhere, features
):
    failure = "unwinder", ["caller", "code-alignment"], 20
    runs = [run(arch, ["code-alignment", "innermost"], failure) for arch in failing]
    (group,) = groups_of(tmp_path, *runs, run("x86_64", elsewhere))
    assert group["features"] == features


def test_what_a_build_leaves_out_is_no_part_of_a_bug_in_the_same_section(tmp_path):
    left_out = run("x86_64", ["caller"], ("unwinder", ["debug-frame", "left-out"], 9))
    groups = groups_of(tmp_path, left_out, run("arm", ["caller"], ("unwinder", ["debug-frame"], 5)))
    assert [(group["architectures"], group["features"]) for group in groups] == [
        (["x86_64"], ["left-out"]),
        (["arm"], ["debug-frame"]),
    ]


def test_regressions_without_a_right_row_are_one_group_but_for_a_feature_that_always_fails(tmp_path):
    failures = ("no-cfi", ["no-row"], 9), ("bad-cfi", ["caller"], 8), ("no-cfi", ["no-row", "trampoline"], 5)
    new = run("arm", ["caller", "no-row"], *failures)
    broken = [{"input": "arm", "arch": "arm", "unwinder": "mine", **finding} for finding in new["findings"]]
    groups = groups_of(tmp_path, new, baseline={"broken": broken})
    assert [(group["count"], group["features"]) for group in groups] == [(17, []), (5, ["trampoline"])]
    assert "where the tables have no right row (cause: bad-cfi or no-cfi)" in groups[0]["sentence"]


def test_signed_operations_have_the_feature_of_their_family():
    (capture,) = (path for path in corpus_captures() if path.name == "operations-x86_64")
    (checked,) = json.loads(unwindiff("check", "-u", "builtin", "--json", "-", capture).stdout)["runs"]
    assert {"signed-constant", "signed-arithmetic"} <= set(checked["features"])
