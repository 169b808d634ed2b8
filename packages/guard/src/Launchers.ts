// The programs that run other programs, and how to find what they run.
import { ANY_TEXT, ANY_WORDS, isKnown, readOptions, type Valued, type Words } from "./Words.ts"

/** What a launcher runs. */
export type Launched =
  | { readonly command: Words }
  /** Shell code. */
  | { readonly script: string }
  /** Code in another language, which is only searched for c3's name. */
  | { readonly foreign: string }
  /** Whatever comes on its standard input. */
  | { readonly input: "shell" | "foreign" }

type Launcher = (args: Words) => ReadonlyArray<Launched>

const UNKNOWN: ReadonlyArray<Launched> = [{ script: ANY_WORDS }]
const isStream = (path: string): boolean => /^(-$|\/dev\/|\/proc\/)/.test(path)

/** Options, then `skipped` operands, then a command. The flags in `code` take shell code. */
const wrapper =
  (valued: Valued, { skipped = 0, code = [] as Words } = {}): Launcher =>
  (args) => {
    const options = readOptions(args, valued, true)
    const after = skipped > 0 ? readOptions(options.operands.slice(skipped), valued, true) : options
    const script = options.value(...code) ?? after.value(...code)
    if (options.unsure && !/^\w+=/.test(options.operands[0] ?? "")) return UNKNOWN
    if (script !== undefined) return [{ script: [script, ...after.operands].join(" ") }]
    const start = after.operands.findIndex((word) => !/^(\w+=|-$)/.test(word))
    return start < 0 ? [] : [{ command: after.operands.slice(start) }]
  }

/** With no command, it starts a shell. */
const orShell =
  (launcher: Launcher, when: (args: Words) => boolean = () => true): Launcher =>
  (args) => {
    const launched = launcher(args)
    return launched.length === 0 && when(args) ? [{ input: "shell" }] : launched
  }

/** It hands its words to a shell. */
const joining =
  (launcher: Launcher): Launcher =>
  (args) =>
    launcher(args).map((it) => ("command" in it ? { script: it.command.join(" ") } : it))

const after =
  (actions: RegExp, launcher: Launcher): Launcher =>
  (args) => {
    const at = args.slice(0, 4).findIndex((word) => actions.test(word))
    return at < 0 ? [] : launcher(args.slice(at + 1))
  }

const fromFile = (path: string | undefined, input: "shell" | "foreign"): ReadonlyArray<Launched> =>
  path === undefined || isStream(path) ? (isKnown(path ?? "") ? [{ input }] : UNKNOWN) : [{ command: [path] }]

const shell: Launcher = (args) => {
  // A shell skips a lone `+`, and takes a lone `-` for `--`.
  const signed = args.flatMap((word) =>
    word === "+" ? [] : word === "-" ? "--" : word.replace(/^\+(?=[a-zA-Z]+$)/, "-"),
  )
  const options = readOptions(signed, ["oO", "rcfile init-file"], true)
  const [first] = options.operands
  if (options.unsure) return UNKNOWN
  if (options.has("-c", "--command")) return [{ script: options.value("--command") || (first ?? ANY_WORDS) }]
  return options.has("--version", "--help") ? [] : fromFile(options.has("-s") ? undefined : first, "shell")
}

const interpreter =
  (valued: Valued, ...code: Words): Launcher =>
  (args) => {
    const options = readOptions(args, valued, true)
    const [first] = options.operands
    if (options.has(...code)) return [{ foreign: args.join(" ") }]
    return first === undefined || isStream(first)
      ? fromFile(first, "foreign")
      : [{ command: options.operands }]
  }

const ENV: Valued = ["aCPSu", "argv0 chdir split-string unset"]

/** `-S` splits its value into more arguments, by rules of its own, so only plain words are read. */
const env: Launcher = (args) => {
  const { flags, operands, unsure } = readOptions(args, ENV, true)
  if (unsure && !/^\w+=/.test(operands[0] ?? "")) return UNKNOWN
  const split = flags.flatMap(([flag, value = ""]) => (/^(-S$|--s)/.test(flag) ? value : []))
  if (split.length === 0) {
    const start = operands.findIndex((word) => word !== "-" && !/^[^\uE000]*=/.test(word))
    return start < 0 ? [] : [{ command: operands.slice(start) }]
  }
  // What follows the value belongs to the command that it may begin.
  const isLast = /^(-S$|--s)/.test(flags.at(-1)?.[0] ?? "") && split.length === 1 && !args.includes("--")
  const [text = ""] = split
  return isLast && /^[\w./:@%+,= \t-]*$/.test(text)
    ? [{ command: ["env", ...(text.match(/\S+/g) ?? []), ...operands] }]
    : UNKNOWN
}

const XARGS: Valued = ["adEIJLnPRSs", "arg-file delimiter max-args max-procs max-chars process-slot-var"]

const xargs: Launcher = (args) => {
  const options = readOptions(args, XARGS, true)
  if (options.unsure) return UNKNOWN
  if (options.operands.length === 0) return []
  if (!options.has("-I", "-J", "-i", "--replace")) return [{ command: [...options.operands, ANY_WORDS] }]
  const mark = options.value("-I", "-J", "--replace") || "{}"
  return [{ command: options.operands.map((word) => word.replaceAll(mark, ANY_TEXT)) }]
}

const find: Launcher = (args) => {
  const commands: Array<Array<string>> = []
  let open: Array<string> | undefined
  for (const word of args)
    if (open && (word === ";" || word === "+")) open = undefined
    else if (open) open.push(word.replaceAll("{}", ANY_TEXT))
    else if (/^-(exec|ok)(dir)?$/.test(word)) commands.push((open = []))
  return commands.map((command) => ({ command }))
}

const withCode =
  (valued: Valued): Launcher =>
  (args) => {
    const script = readOptions(args, valued).value("-c", "--command", "--session-command")
    return script === undefined ? [] : [{ script }]
  }

const SU: Valued = ["cgGsuw", "command session-command group supp-group shell user"]
const SUDO: Valued = [
  "aCcDghpRrTtUu",
  "auth-type close-from chdir group host prompt chroot role command-timeout type other-user user",
]
const npx = wrapper(["cpw", "call package workspace"], { code: ["-c", "--call"] })
const plain = wrapper([""])

const LAUNCHERS: ReadonlyArray<readonly [programs: RegExp, launcher: Launcher]> = [
  [/^(ba|da|z|k|mk|c|tc|fi|a)?sh$/, shell],
  [/^(source|\.)$/, ([path]) => fromFile(path, "shell")],
  [/^eval$/, (args) => [{ script: args.slice(args[0] === "--" ? 1 : 0).join(" ") }]],
  [
    /^trap$/,
    (args) =>
      readOptions(args, [""], true)
        .operands.slice(0, 1)
        .map((script) => ({ script })),
  ],
  [/^alias$/, (args) => args.map((word) => ({ script: `${word.slice(word.indexOf("=") + 1)} $@` }))],
  [
    /^(sudo|doas|run0|pkexec)$/,
    orShell(wrapper(SUDO), (args) => readOptions(args).has("-s", "-i", "--shell", "--login")),
  ],
  [/^su$/, orShell(withCode(SU))],
  [/^runuser$/, (args) => [...withCode(SU)(args), ...wrapper(SU)(args)]],
  [/^script$/, orShell(withCode(["c", "command"]))],
  [/^env$/, env],
  [/^command$/, (args) => (/^-[vV]$/.test(args[0] ?? "") ? [] : plain(args))],
  [
    /^(builtin|coproc|!|nohup|setsid|busybox|toybox|noglob|nocorrect|unbuffer|chronic|fakeroot|corepack)$/,
    plain,
  ],
  [/^exec$/, wrapper(["a"])],
  [/^time$/, wrapper(["fo", "format output"])],
  [/^(nice|ionice)$/, wrapper(["cn", "adjustment class classdata"])],
  [/^stdbuf$/, wrapper(["ioe", "input output error"])],
  [/^caffeinate$/, wrapper(["tw"])],
  [/^[sl]trace$/, wrapper(["abeEIoOpPsSuX", "output"])],
  [/^g?timeout$/, wrapper(["ks", "kill-after signal"], { skipped: 1 })],
  [/^(taskset|chrt)$/, wrapper([""], { skipped: 1 })],
  [/^chroot$/, orShell(wrapper(["", "userspec groups"], { skipped: 1 }))],
  [
    /^flock$/,
    wrapper(["cEw", "command conflict-exit-code timeout wait"], { skipped: 1, code: ["-c", "--command"] }),
  ],
  [/^watch$/, joining(wrapper(["nq", "interval equexit"]))],
  [/^ssh$/, orShell(joining(wrapper(["BbcDEeFIiJLlmOoPpQRSWw"], { skipped: 1 })))],
  [/^g?xargs$/, xargs],
  // In bash's syntax, a block of PowerShell is only more arguments.
  [
    /^(%|(foreach|where)(-object)?)$/,
    (args) => (args.includes("{") ? [{ command: args.slice(args.indexOf("{") + 1) }] : []),
  ],
  [/^g?find$/, find],
  [/^(npx|pnpx|bunx)$/, npx],
  [/^(npm|pnpm|yarn|bun)$/, after(/^(exec|x|dlx)$/, npx)],
  [/^(uv|poetry|pipenv|bundle)$/, after(/^(run|exec)$/, wrapper(["p", "with python project directory"]))],
  [/^git$/, after(/^foreach$/, joining(plain))],
  [/^(node(js)?|tsx)$/, interpreter(["er", "eval require import loader"], "-e", "-p", "--eval", "--print")],
  [/^python[\d.]*$/, interpreter(["cmWX"], "-c", "-m")],
  [/^(perl|ruby|php|osascript)$/, interpreter(["eEr"], "-e", "-E", "-r")],
]

export const launchedBy = (program: string, args: Words): ReadonlyArray<Launched> =>
  LAUNCHERS.find(([names]) => names.test(program))?.[1](args) ?? []

/** Launchers whose arguments c3 does not read. */
const OPAQUE = new RegExp(
  `^(${[
    "pwsh|powershell|cmd|wsl|iex|start(-process)?|invoke-\\w+",
    "parallel|gdb|expect|tmux|screen|at|crontab|systemd-run|launchctl|open|xdg-open",
    "uvx|deno|ts-node|lua|fd|[gmn]?awk|sed|tar|rsync|make|just|vim?|nvim|emacs|sqlite3",
    "nix(-shell)?|direnv|mise|asdf|nvm|volta",
  ].join("|")})$`,
)

/** Programs that are launchers only with some subcommands. */
const SUBCOMMANDS: ReadonlyArray<readonly [programs: RegExp, launching: RegExp]> = [
  [/^(npm|pnpm|yarn|bun)$/, /^(run|run-script|exec|x|dlx|start|explore|node|create|init)$/],
  [/^git$/, /^(config|bisect|rebase|submodule|difftool|filter-branch)$/],
  [/^(docker|podman|cargo|go|uv|poetry|pipenv|pipx|bundle)$/, /^(run|exec|tool)$/],
]

/** Whether more arguments could make this program run any other. */
export const canLaunchAnything = (program: string, subcommand: string | undefined): boolean => {
  const launching = SUBCOMMANDS.find(([names]) => names.test(program))?.[1]
  if (!launching) return OPAQUE.test(program) || LAUNCHERS.some(([names]) => names.test(program))
  return subcommand === undefined || !/^\w[\w:.-]*$/.test(subcommand) || launching.test(subcommand)
}
