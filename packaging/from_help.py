#!/usr/bin/python3
"""from_help.py PROGRAM SHARE: writes a man page and shell completions below the folder SHARE.

They are made from the program's --help, so they cannot fall behind it.
"""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

PROGRAM = Path(sys.argv[1])
NAME = PROGRAM.name


@dataclass
class Row:
    term: str
    text: str

    @property
    def flags(self):
        return self.term.split()[0].split(",") if self.term.startswith("-") else []

    @property
    def value(self):
        return self.term.partition(" ")[2]

    @property
    def choices(self):
        return self.value.split("|") if re.fullmatch(r"[a-z]+(\|[a-z]+)+", self.value) else []


@dataclass
class Help:
    usage: str = ""
    prose: list = field(default_factory=list)
    sections: dict = field(default_factory=dict)

    @property
    def options(self):
        return [row for rows in self.sections.values() for row in rows if row.flags]


def ask(*arguments):
    return subprocess.check_output([PROGRAM, *arguments], text=True)


def read_help(*command):
    page, rows = Help(), []
    for line in filter(str.strip, ask(*command, "--help").splitlines()):
        if line.startswith("Usage: "):
            page.usage = line.removeprefix("Usage: ")
        elif line.startswith(" " * 8) and rows:
            rows[-1].text = f"{rows[-1].text} {line.strip()}".strip()
        elif line.startswith(" "):
            term, _, text = line.strip().partition("  ")
            rows.append(Row(term.removesuffix(" ..."), text.strip()))
        elif line.endswith(":"):
            rows = page.sections.setdefault(line[:-1], [])
        else:
            page.prose.append(line)
    return page


def read_commands(path=()):
    """The help of the program and of each command, by the words that lead to it."""
    pages = {path: read_help(*path)}
    for row in commands_of(pages[path]):
        pages |= read_commands((*path, row.term))
    return pages


def commands_of(page):
    return page.sections.get("Commands", []) + page.sections.get("Subcommands", [])


def roff(text):
    return r"\&" + text.replace("\\", r"\e").replace("-", r"\-").replace("`", "")


def man_page(pages):
    summary = pages[()].prose[0]
    lines = [f'.TH {NAME.upper()} 1 "" "{ask("--version").strip()}"', ".nh", ".ad l",
             ".SH NAME", rf"{NAME} \- {summary[0].lower()}{summary[1:].rstrip('.')}"]
    for path, page in pages.items():
        lines += [f'.SH "{" ".join((NAME, *path)).upper() if path else "SYNOPSIS"}"',
                  f".B {roff(page.usage)}"]
        if not path:
            lines.append(".SH DESCRIPTION")
        for paragraph in page.prose:
            lines += [".PP", roff(paragraph)]
        for title, rows in page.sections.items():
            lines.append(f'.SS "{title}"' if path else f'.SH "{title.upper()}"')
            for row in rows:
                lines += [".TP", rf"\fB{roff(row.term)}\fR", roff(row.text)]
    other = "ereport" if NAME == "erecord" else "erecord"
    return lines + ['.SH "SEE ALSO"', f".BR {other} (1)", ".PP", f"/usr/share/doc/{NAME}/"]


def bash_completion(pages):
    commands = "|".join(shlex.quote(" " + " ".join(path)) for path in pages if path)
    lines = [f"_{NAME}() {{", "    local word command= words= i",
             "    for ((i = 1; i < COMP_CWORD; i++)); do", "        word=${COMP_WORDS[i]}"]
    if commands:
        lines.append(f'        case "$command $word" in {commands}) command+=" $word" ;; esac')
    else:
        lines.append("        if [[ $word == -- ]]; then _command_offset $((i + 1)); return; fi")
    lines += ["    done", '    case "$command $3" in']
    for path, page in pages.items():
        for row in page.options:
            if row.choices:
                cases = "|".join(shlex.quote(" ".join(("", *path, flag))) for flag in row.flags)
                lines.append(f"        {cases}) words='{' '.join(row.choices)}' ;;")
    lines += ["    esac", '    [[ $words ]] || case "$command ${2:0:1}" in']
    for path, page in sorted(pages.items(), reverse=True):
        prefix = " ".join(("", *path, ""))
        flags = " ".join(flag for row in page.options for flag in row.flags)
        names = " ".join(row.term for row in commands_of(page))
        lines += [f"        '{prefix}-') words='{flags}' ;;",
                  f"        '{prefix}' | '{prefix}'?) words='{names}' ;;"]
    return lines + ["    esac", '    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")', "}",
                    f"complete -o default -F _{NAME} {NAME}"]


def zsh_option(row, flag):
    text = re.sub(r"([][:\\])", r"\\\1", row.text)
    action = f"({' '.join(row.choices)})" if row.choices else "_files"
    value = row.value.replace(":", r"\:")
    return shlex.quote(f"*{flag}[{text}]" + (f":{value}:{action}" if value else ""))


def zsh_completion(pages):
    lines = [f"#compdef {NAME}", 'case "${words[2,CURRENT-1]} " in']
    for path, page in sorted(pages.items(), reverse=True):
        specs = [zsh_option(row, flag) for row in page.options for flag in row.flags]
        names = " ".join(row.term for row in commands_of(page))
        if names:
            specs.append(shlex.quote(f'1: : _alternative "commands:command:({names})" files:file:_files'))
        specs.append("'*:file:_files'" if len(pages) > 1 else "'*::command:_normal'")
        lines += [f"    '{''.join(word + ' ' for word in path)}'*)",
                  f"        shift {len(path)} words; (( CURRENT -= {len(path)} ))",
                  f"        _arguments -S {' '.join(specs)} ;;"]
    return lines + ["esac"]


def main():
    pages = read_commands()
    for name, lines in {
        f"man/man1/{NAME}.1": man_page(pages),
        f"bash-completion/completions/{NAME}": bash_completion(pages),
        f"zsh/vendor-completions/_{NAME}": zsh_completion(pages),
    }.items():
        path = Path(sys.argv[2]) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n")


main()
