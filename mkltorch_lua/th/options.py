"""The command line of `th`, parsed by hand: argparse would add a third to the start-up time."""

from mkltorch_lua.host.state import MOST_DEVICES

HELP = """\
Usage: th [options] [script.lua [arguments]]

Runs a Torch7 program. With no script, opens the prompt, or runs what is piped in.

Options:
  -e statement       run a statement
  -l name            require a library first
  -g, --globals      warn when a global is created, or read before it exists
  -gg, --gglobals    make that an error
  -i, --interactive  open the prompt after the script
  --cuda-on-cpu[=N]  let cutorch, cunn and cudnn load, and compute on the CPU, as N devices
  --profile[=FILE]   report where the time went; write a flame graph for speedscope to FILE
  --debug            after an error, open the prompt in the frame that failed
  --check-nan        stop at the first operation that makes a NaN or an infinity
  --info             show the versions, back ends and threads in use
  --version          show the version
  -h, --help         show this help
  --                 end the options"""


class UsageError(Exception):
    """The command line makes no sense."""


class Options:
    """What the command line asks for."""

    def __init__(self) -> None:
        self.help = self.version = self.info = self.interactive = False
        self.cuda_on_cpu = 0
        self.piped = self.debug = self.check_nan = False
        self.profile: str | None = None
        self.monitor: str | None = None
        self.libraries: list[str] = []
        self.statements: list[str] = []
        self.script: str | None = None
        self.arguments: list[str] = []

    @property
    def arg(self) -> list[str]:
        """Lua's `arg`, from index 0."""
        return ["th" if self.script is None else self.script, *self.arguments]

    def steps(self) -> list[tuple[str, str]]:
        """The steps of `_app/command.lua` to take, in order, each with its argument."""
        steps = [("cuda", str(self.cuda_on_cpu))] if self.cuda_on_cpu else []
        if self.debug:
            steps.append(("debug", ""))
        if self.check_nan:
            steps.append(("nan", ""))
        if self.profile is not None:
            steps.append(("profile", self.profile))
        steps += [("library", name) for name in self.libraries]
        if self.monitor:
            steps.append(("monitor", self.monitor))
        steps += [("statement", code) for code in self.statements]
        if self.script is not None:
            steps.append(("script", self.script))
        if self.piped:
            steps.append(("piped", ""))
        return steps


_SWITCHES: dict[str, tuple[str, object]] = {
    spelling: setting
    for spellings, setting in {
        ("-h", "--help"): ("help", True),
        ("--version",): ("version", True),
        ("--cuda-on-cpu",): ("cuda_on_cpu", 1),
        ("--profile",): ("profile", ""),
        ("--debug",): ("debug", True),
        ("--check-nan",): ("check_nan", True),
        ("--info",): ("info", True),
        ("-i", "--interactive"): ("interactive", True),
        ("-g", "--globals"): ("monitor", "warn"),
        ("-gg", "--gglobals"): ("monitor", "strict"),
    }.items()
    for spelling in spellings
}


def _devices(count: str) -> int:
    if not (count.isdecimal() and 1 <= int(count) <= MOST_DEVICES):
        raise UsageError(f"--cuda-on-cpu takes 1 to {MOST_DEVICES} devices, not '{count}'")
    return int(count)


def parse(words: list[str], *, terminal: bool) -> Options:
    """Read the options; `terminal` tells whether standard input is one."""
    options = Options()
    collected = {"-e": options.statements, "-l": options.libraries}
    rest = list(words)
    while rest and rest[0].startswith("-") and rest[0] != "-":
        word = rest.pop(0)
        if word == "--":
            break
        if word in _SWITCHES:
            setattr(options, *_SWITCHES[word])
        elif word.startswith("--cuda-on-cpu="):
            options.cuda_on_cpu = _devices(word.partition("=")[2])
        elif word.startswith("--profile="):
            options.profile = word.partition("=")[2]
            if not options.profile:
                raise UsageError("--profile= needs the name of a file")
        elif word[:2] not in collected:
            raise UsageError(f"unknown option {word}")
        elif word[2:] or rest:
            collected[word[:2]].append(word[2:] or rest.pop(0))
        else:
            raise UsageError(f"option {word} needs a value")
    if rest:
        options.script, *options.arguments = rest
    elif not (options.statements or options.info or options.interactive):
        options.interactive, options.piped = terminal, not terminal
    return options
