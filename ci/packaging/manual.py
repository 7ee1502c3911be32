"""Prints the man page of the unwindiff that is named as the argument, from what its --help says."""

import os
import re
import subprocess
import sys

ENVIRONMENT = {
    "UNWINDIFF_QEMU": "A folder that holds the QEMU user-mode emulators.",
    "UNWINDIFF_GDB": "The GDB to run.",
    "UNWINDIFF_PERF": "The perf to run.",
    "UNWINDIFF_PYTHON": "The Python that runs the suite.",
    "UNWINDIFF_ADAPTER_TIMEOUT_MS": "How long an adapter may take over one sample.",
    "NO_COLOR": "Turns colour off.",
}


def ask(*arguments: str) -> str:
    environment = {**os.environ, "LC_ALL": "C.UTF-8"}
    text = subprocess.check_output([sys.argv[1], *arguments], env=environment, encoding="utf-8")
    return text.replace("\N{HORIZONTAL ELLIPSIS}", "...")


def roff(text: str) -> str:
    return r"\&" + text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def item(term: str, meaning: str) -> list[str]:
    return [".TP", rf"\fB{roff(term)}\fR", roff(meaning)]


def describe_command(name: str) -> list[str]:
    usage, summary, *rest = ask(name, "--help").split("\n\n")
    options, _, examples = "\n\n".join(rest).partition("Examples:\n")
    lines = [f".SS {roff(usage.splitlines()[1].strip())}", roff(summary)]
    for option, meaning in re.findall(r"^  (-.*?)  +(.*)$", options, re.MULTILINE):
        if option != "-h, --help":
            lines += item(option, meaning)
    return [*lines, ".PP", "Examples:", ".EX", *map(roff, examples.rstrip().splitlines()), ".EE"]


def main() -> None:
    usage, summary, commands, ending = ask("--help").split("\n\n", 3)
    lines = [
        f'.TH UNWINDIFF 1 "" "{ask("--version").strip()}"',
        ".nh",
        ".ad l",
        ".SH NAME",
        r"unwindiff \- differential test harness for stack unwinders",
        ".SH SYNOPSIS",
        roff(usage.removeprefix("Usage: ")),
        ".SH DESCRIPTION",
        roff(summary),
        "INPUT is a capture, a perf.data file, or \\- for perf's pipe format.",
        ".SH COMMANDS",
    ]
    for name in re.findall(r"^  (\S+)", commands, re.MULTILINE):
        lines += describe_command(name)
    lines += [".SH EXIT STATUS", roff(ending.partition("Exit status: ")[2].strip()), ".SH ENVIRONMENT"]
    for variable, meaning in ENVIRONMENT.items():
        lines += item(variable, meaning)
    lines += [".SH SEE ALSO", "The manual is in share/doc/unwindiff, under the same prefix as this page."]
    print("\n".join(lines))


if __name__ == "__main__":
    main()
