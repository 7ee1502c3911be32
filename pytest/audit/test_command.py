"""The command line: what is printed, folders, bad input, limits, and the gates of a CI."""

import json
import os
import subprocess
from xml.etree import ElementTree

import pytest

from audit.listings import addresses_of
from driver.architectures import ARCHITECTURES
from driver.audits import AUDITED, audit
from driver.command import unwindiff
from report.browser import open_page, start_browser, wait_for

X86_64 = AUDITED["x86_64"]
HOSTILE = '"</script><b>&"'


def test_a_finding_says_where_what_and_how_to_mend_it(library):
    path = library()
    start = addresses_of(X86_64, path)["bad"] + 1
    (file,) = audit(path, status=1)
    (finding,) = file["findings"]
    assert file["instructions"] == {"proved": 3, "refuted": 1, "undecided": 0, "no-cfi": 0}
    assert file["build_id"] in subprocess.check_output(["readelf", "--notes", path], text=True)
    assert [
        finding[key] for key in ("symbol", "start", "end", "register", "declared", "actual", "directive")
    ] == [*("bad", hex(start), hex(start + 1), "cfa", "rsp+8", "rsp+16", ".cfi_adjust_cfa_offset 8")]
    output = unwindiff("audit", path, status=1).stdout
    for text in ["source.s:9", f"> {start:#x}  pop %rax", f"before {start + 1:#x}: .cfi_def_cfa_offset 8"]:
        assert text in output


def test_a_function_can_be_chosen(library):
    path = library()
    assert audit("--function", "go*", path, status=0)[0]["instructions"]["proved"] == 1
    assert audit("--function", "bad", path, status=1)[0]["instructions"]["proved"] == 2
    assert (
        "no file has a function 'absent'" in unwindiff("audit", "--function", "absent", path, status=2).stderr
    )


def test_absent_cfi_fails_only_if_asked_to(library):
    path = library(wrong=(), more="bare: ret\n")
    assert audit(path, status=0)[0]["instructions"]["no-cfi"] == 1
    assert audit("--strict-cfi", path, status=1)[0]["findings"][0]["symbol"] == "bare"


def test_overlapping_fdes_are_listed(library):
    path = library(right=("first", "second"), wrong=())
    content = path.read_bytes()
    sizes = b"\x01\0\0\0\0\0\0\0"  # an FDE's size, its augmentation and its padding
    place = content.index(sizes, content.index(b"zR\0") + 20)
    path.write_bytes(content[:place] + b"\x02" + content[place + 1 :])
    (finding,) = audit(path, status=0)[0]["findings"]
    assert (finding["reason"], finding["symbol"], finding["instructions"]) == ("overlap", "first", 2)
    assert "The FDEs of this code overlap" in unwindiff("audit", "--strict-cfi", path, status=1).stdout


def test_a_folder_is_searched_and_what_cannot_be_audited_is_named(library, tmp_path):
    good, folder = library("all/libgood.so.1", wrong=()), tmp_path / "all"
    library("all/deeper/libbad.so")
    (folder / "libgood.so").symlink_to(good.name)
    (folder / "loop").symlink_to(".")
    (folder / "dangling").symlink_to("nowhere")
    os.mkfifo(folder / "pipe")
    (folder / "notes.txt").write_text("text")
    (folder / "cut.so").write_bytes(good.read_bytes()[:4100])
    (tmp_path / "f.c").write_text("void f(void) {}")
    X86_64.compile(tmp_path / "f.c", folder / "f.o", "-c")
    ARCHITECTURES["s390x"].compile(tmp_path / "f.c", folder / "foreign.so", "-shared")
    result = unwindiff("audit", "-j2", "--json", folder / "results.json", folder, status=1)
    results = json.loads((folder / "results.json").read_text())
    assert [file["path"] for file in results["files"]] == [str(folder / "deeper" / "libbad.so"), str(good)]
    assert len(results["skipped"]) == 4 and "all 2 files" in result.stdout
    for text in [
        "notes.txt is not an ELF",
        "cut.so is cut short",
        "f.o is no program",
        "s390x, which audit lacks",
    ]:
        assert text in result.stderr


def test_nothing_to_audit_is_an_error(tmp_path):
    assert "No such file" in unwindiff("audit", tmp_path / "absent", status=2).stderr
    assert "no file could be audited" in unwindiff("audit", tmp_path, status=2).stderr
    assert "is not an ELF file" in unwindiff("audit", __file__, status=2).stderr


def test_the_results_do_not_replace_the_input(library):
    path = library()
    content = path.read_bytes()
    unwindiff("audit", "--json", path, path, status=2)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    "body, reason",
    [
        (".cfi_escape 0x05, 0xff, 0xff, 0xff, 0x7f, 1\nret", "unreadable"),
        (".cfi_escape 0x0b\nret", "unreadable"),
        (
            ".rept 30000\npush %rax\n.cfi_def_cfa_offset 16\npop %rax\n.cfi_def_cfa_offset 8\n.endr\nret",
            "limit",
        ),
        (".fill 3000000, 1, 0xf8\nret", "limit"),
    ],
    ids=["huge column", "nothing remembered", "many rows", "many instructions"],
)
def test_a_damaged_or_huge_function_is_undecided_and_the_rest_goes_on(library, body, reason):
    path = library(wrong=(), more=f".type odd, @function\nodd: .cfi_startproc\n{body}\n.cfi_endproc\n")
    (file,) = audit(path, status=0)
    assert [(finding["symbol"], finding["reason"]) for finding in file["findings"]] == [("odd", reason)]
    assert file["instructions"]["proved"] == 1


def test_a_baseline_lets_old_faults_pass_in_a_new_build(library, tmp_path):
    old = tmp_path / "old.json"
    unwindiff("audit", "--json", old, library("libf.so.1", wrong=("bad", "mended")), status=1)
    moved = library("libf.so.2", right=("good", "more", "mended"))
    assert "Newly fixed: mended" in unwindiff("audit", "--baseline", old, moved, status=0).stdout
    (file,) = audit("--baseline", old, library("libf.so.3", wrong=("new", "bad")), status=1)
    assert {finding["symbol"]: finding["fails"] for finding in file["findings"]} == {
        "new": True,
        "bad": False,
    }


def test_proposed_expectations_cover_their_findings_alone(library, tmp_path):
    results, known = tmp_path / "results.json", tmp_path / "known.json"
    unwindiff("audit", "--json", results, library("libf.so.1"), status=1)
    assert "refuted in bad" in unwindiff("expect", "--propose", known, results, status=1).stdout
    known.write_text(
        known.read_text().replace('"reason":""', '"reason":"old"').replace('"reason": ""', '"reason": "old"')
    )
    unwindiff("expect", "--expect", known, results, status=0)
    (file,) = audit("--expect", known, library("libf.so.2", wrong=("new", "bad")), status=1)
    assert [finding.get("expected") for finding in file["findings"]] == [None, "old"]
    assert "matches nothing" in unwindiff("audit", "--expect", known, library(wrong=()), status=0).stdout


def test_findings_go_through_every_report(library, tmp_path):
    results, page, junit = tmp_path / "results.json", tmp_path / "page.html", tmp_path / "junit.xml"
    unwindiff("audit", "--json", results, library(wrong=(HOSTILE,)), library("libg.so", wrong=()), status=1)
    markdown = unwindiff("report", results, "--html", page, "--junit", junit, "--markdown", "-").stdout
    assert markdown.startswith("## unwindiff: failed") and ".cfi_adjust_cfa_offset 8" in markdown
    cases = ElementTree.parse(junit).findall(".//testcase")
    assert [[child.tag for child in case] for case in cases] == [["failure"], ["system-out"]]
    assert HOSTILE.strip('"') in cases[0][0].text
    browser = start_browser(tmp_path / "profile")
    try:
        open_page(browser, page)
        wait_for(browser, ".audited-file summary").click()
        wait_for(browser, ".audit-finding summary").click()
        text = wait_for(browser, ".audit-finding").text
        assert HOSTILE.strip('"') in text and ".cfi_adjust_cfa_offset 8" in text and "pop %rax" in text
        assert browser.get_log("browser") == []
    finally:
        browser.quit()
