"""The names that frames get."""

import lzma
import re
import shutil

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import unwind, unwindiff
from perf.binaries import BIAS, X86_64, Binary, library
from perf.builder import CONTEXT_KERNEL, EVENT, MODE_KERNEL, Event, Recording, words


def names_at(folder, binary, addresses):
    event = Event(register_mask=2**34 - 1)
    abi = binary.path.read_bytes()[4]
    samples = [event.sample(2, abi=abi, registers=dict.fromkeys(range(34), BIAS + pc)) for pc in addresses]
    return [
        line["frames"][0]["symbol"]
        for line in unwind(Recording([binary.load(1), *samples], [event]).save(folder))
    ]


def assemble(folder, source):
    (folder / "source.s").write_text(source)
    return Binary(X86_64.compile(folder / "source.s", folder / "lib.so", "-shared", "-nostdlib"))


def function(name, body="nop", binding=".globl"):
    return f'{binding} "{name}"\n.type "{name}", @function\n"{name}": {body}\n.size "{name}", . - "{name}"\n'


def doubling_name(levels):
    """Each template argument holds the one before it twice."""
    references = [f"S{'0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ'[level]}_" for level in range(1, levels)]
    return "_Z1fI1pIiiE" + "".join(f"S0_I{reference}{reference}E" for reference in references) + "Evv"


NAMES = {
    "_ZN5space5Thing4workEi": "space::Thing::work",
    "_ZNSt6vectorIiSaIiEE9push_backERKi": "std::vector<int, std::allocator<int> >::push_back",
    "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
    "_ZN3app12Box$LT$T$GT$3new17h0123456789abcdefE": "app::Box<T>::new",
    "_RNvNtCs1234_7mycrate3foo3bar": "mycrate::foo::bar",
    "_Znot_mangled": "_Znot_mangled",
    doubling_name(34): doubling_name(34),
}


def test_cxx_and_rust_names_are_demangled_within_reason(tmp_path):
    binary = assemble(tmp_path, "".join(map(function, NAMES)))
    assert names_at(tmp_path, binary, map(binary.address, NAMES)) == list(NAMES.values())


def test_the_plainest_exported_alias_wins(tmp_path):
    aliases = "".join(
        f"{binding} {name}\n.set {name}, inner\n"
        for binding, name in [(".globl", "__read"), (".weak", "read")]
    )
    binary = assemble(tmp_path, function("inner", binding=".local") + aliases)
    assert names_at(tmp_path, binary, [binary.address("inner")]) == ["read"]


def test_a_label_names_code_up_to_the_next_symbol_but_not_inside_a_function(tmp_path):
    binary = assemble(tmp_path, "bare: nop; nop\n" + function("sized", "nop; loop: nop") + "nop\n")
    start = binary.address("bare")
    assert names_at(tmp_path, binary, range(start, start + 5)) == ["bare", "bare", "sized", "sized", None]


def test_a_stripped_function_does_not_take_its_neighbours_name(tmp_path):
    binary = assemble(tmp_path, function("exported") + function("private", binding=".local"))
    addresses = [binary.address("exported"), binary.address("private")]
    binary.run("strip")
    assert names_at(tmp_path, binary, addresses) == ["exported", None]


def test_a_return_address_belongs_to_the_call_before_it(tmp_path):
    source = (
        function("callee", ".cfi_startproc; nop; .cfi_endproc")
        + function("dies", "call *%rax")
        + function("next")
    )
    binary = assemble(tmp_path, source)
    sample = EVENT.sample(2, BIAS + binary.address("callee"), words(BIAS + binary.address("next")))
    (line,) = unwind(Recording([binary.load(1), sample]).save(tmp_path))
    assert (line["frames"][1]["symbol"], line["frames"][1]["offset"]) == ("dies", hex(binary.address("next")))


def test_symbols_come_from_gnu_debugdata(plain_library, tmp_path):
    (tmp_path / "mini.xz").write_bytes(lzma.compress(plain_library.path.read_bytes()))
    stripped = Binary(shutil.copy(plain_library.path, tmp_path / "lib.so"))
    stripped.run("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz")
    assert names_at(tmp_path, stripped, [plain_library.address("hidden")]) == ["hidden"]


@pytest.mark.parametrize(
    "arch, flags",
    [
        # The stubs of ppc64le lie among the code, under symbols of their own.
        *((name, "-Wl,-z,lazy") for name in ARCHITECTURES if name != "ppc64le"),
        ("x86_64", "-Wl,-z,ibtplt"),
        ("x86_64", "-fuse-ld=lld"),
        ("aarch64", "-Wl,-z,pac-plt"),
    ],
)
def test_plt_stubs_are_named_as_objdump_names_them(arch, flags, tmp_path):
    binary = library(tmp_path / "lib.so", flags, arch=ARCHITECTURES[arch])
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", binary.run("objdump", "-d"), re.MULTILINE)
    assert len(stubs) == 3
    assert names_at(tmp_path, binary, [int(address, 16) + 4 for address, _ in stubs]) == [
        name for _, name in stubs
    ]


@pytest.mark.parametrize("where", ["tmp/perf-7.map", "perf-7.map"])
def test_jit_code_has_the_name_that_its_map_gave_it_last(where, tmp_path):
    lines = ["\ufeff1000 10 JS:*first a@b.js:1", "nonsense", "0x1020 0x20 stale", "1018 10 fresh", "1100 8"]
    (tmp_path / where).parent.mkdir(exist_ok=True)
    (tmp_path / where).write_text("\r\n".join(lines))
    records = [EVENT.mapping(1, 0x1000, 0x1000, "//anon"), EVENT.fork(2, 8, 8)]
    records += [EVENT.sample(3, pc) for pc in (0x100F, 0x1010, 0x1020, 0x1030)] + [
        EVENT.sample(4, 0x1000, pid=8)
    ]
    found = unwind(Recording(records).save(tmp_path), "builtin", "--symfs", tmp_path)
    first = "JS:*first a@b.js:1"
    assert [line["frames"][0]["symbol"] for line in found] == [first, None, "fresh", "stale", first]


def test_kernel_symbols_follow_the_kernel_to_where_it_was_booted(tmp_path):
    listed, booted = 0xFFFFFFFF81000000, 0xFFFFFFFF9A000000
    symbols = [(0, "T _text"), (0x100, "T entry"), (0x200, "t worker\t[module]"), (0x280, "d data")]
    (tmp_path / "kallsyms").write_text("".join(f"{listed + offset:x} {rest}\n" for offset, rest in symbols))
    kernel = EVENT.mapping(0, booted, 0x1000000, "[kernel.kallsyms]_text", booted, mode=MODE_KERNEL)
    sample = EVENT.sample(1, chain=[CONTEXT_KERNEL, booted + 0x290, booted + 0x110])
    path = Recording([kernel, sample]).save(tmp_path)

    assert (
        unwindiff("unwind", "--format", "folded", "--symfs", tmp_path, path).stdout
        == ":7;[unknown];entry;worker 1\n"
    )
    assert unwindiff("unwind", "--format", "folded", path).stdout == ":7;[unknown];[kernel];[kernel] 1\n"
