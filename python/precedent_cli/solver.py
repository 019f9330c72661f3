"""`precedent-cvc5`: `cvc5 --lang smt OPTIONS` on a script in stdin, made from the cvc5 library.

It starts once for each question, so it imports nothing that it can do without.
"""

import os
import sys

# What a shell gives for a missing program. `precedent` takes it to mean that there is no solver.
NOT_INSTALLED = 127


def main() -> None:
    try:
        import cvc5
    except ImportError as error:
        print(f"precedent-cvc5 needs the wheel's extra `prove`: {error}", file=sys.stderr)
        sys.exit(NOT_INSTALLED)

    if sys.argv[1:] == ["--version"]:
        write(f"This is cvc5 version {cvc5.__version__}\n")
        return
    try:
        solve(parse_options(sys.argv[1:]))
    except (RuntimeError, ValueError) as error:
        message = str(error).replace('"', '""')
        write(f'(error "{message}")\n')
        sys.exit(1)


def parse_options(arguments: list[str]) -> dict[str, str]:
    # The library is incremental by default, and the program is not.
    options = {"incremental": "false"}
    remaining = iter(arguments)
    for argument in remaining:
        if not argument.startswith("--"):
            raise ValueError(f"`{argument}` is not an option; the script is read from stdin")
        name, equals, value = argument.removeprefix("--").partition("=")
        if equals:
            options[name] = value
        elif name == "lang":
            options[name] = next(remaining, "")
        elif name.startswith("no-"):
            options[name.removeprefix("no-")] = "false"
        else:
            options[name] = "true"
    return options


def solve(options: dict[str, str]) -> None:
    import cvc5

    terms = cvc5.TermManager()
    solver = cvc5.Solver(terms)
    symbols = cvc5.SymbolManager(terms)

    def set_options() -> None:
        for name, value in options.items():
            solver.setOption(name, value)

    set_options()
    parser = cvc5.InputParser(solver, symbols)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, sys.stdin.buffer.read().decode(), "stdin")
    while True:
        command = parser.nextCommand()
        name = "exit" if command.isNull() else command.getCommandName()
        if name == "exit":
            # Freeing the solver's terms one by one would only take time.
            os._exit(0)
        answer = command.invoke(solver, symbols)
        write(answer)
        # After a failed command, later answers would be about another problem.
        if answer.startswith("(error") and not name.startswith("get-"):
            sys.exit(1)
        # The library's `reset` also forgets the options, the limit on effort among them.
        if name == "reset":
            set_options()


def write(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()
