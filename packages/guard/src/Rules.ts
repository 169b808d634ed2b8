// The programs that are dangerous, and with which arguments.
import { isKnown, readOptions, type Words } from "./Words.ts"

/** Says why a program is dangerous with these arguments. */
type Rule = (args: Words) => string | undefined

const UNSURE = "c3 cannot tell its options"

const always =
  (reason: string): Rule =>
  () =>
    reason
const withFlag =
  (reason: string, ...flags: Words): Rule =>
  (args) => {
    const options = readOptions(args)
    return options.has(...flags) ? reason : options.unsure ? UNSURE : undefined
  }
const withWord =
  (reason: string, pattern: RegExp): Rule =>
  (args) =>
    args.some((word) => pattern.test(word)) ? reason : readOptions(args).unsure ? UNSURE : undefined
const unlessWord =
  (reason: string, pattern: RegExp): Rule =>
  (args) =>
    args.some((word) => pattern.test(word)) ? undefined : reason

const TREE = "it deletes a whole folder"
const DISK = "it can wipe a disk"
const POWER = "it shuts the machine down"
const LATER = "it changes what runs by itself"
const FIREWALL = "it changes the firewall"
const REMOTE = "it overwrites or deletes remote history"
const WORK = "it throws away work"

const GIT: ReadonlyMap<string, Rule> = new Map([
  [
    "push",
    (args) =>
      withFlag(REMOTE, "-f", "-d", "--force-with-lease", "--mirror", "--delete", "--prune")(args) ??
      withWord(REMOTE, /^[+:]./)(args),
  ],
  ["reset", withFlag(WORK, "--hard")],
  ["clean", (args) => (readOptions(args, ["e", "exclude"]).has("-n", "--dry-run") ? undefined : WORK)],
  ["branch", withFlag(WORK, "-D", "-f", "--force")],
  ["stash", ([action]) => (action === "clear" ? WORK : undefined)],
  ["filter-branch", always("it rewrites history")],
  ["filter-repo", always("it rewrites history")],
])

const git: Rule = (args) => {
  const options = readOptions(args, ["Cc", "git-dir work-tree namespace config-env attr-source"], true)
  const [action = "", ...rest] = options.operands
  const redefines = options.flags.some(([, value = ""]) =>
    /^(alias\.|remote\..*\.(mirror|push)=)/i.test(value),
  )
  return redefines || !isKnown(action) ? UNSURE : GIT.get(action)?.(rest)
}

/** Every other command counts as a change, so that a new one is guarded from the start. */
const C3_READ_ONLY =
  /^(status|topics|sessions|logs|audit|cost|jobs|validate|help|agents|(agents|queue) list|queue show|service status)$/

const c3: Rule = (args) => {
  const { operands, unsure } = readOptions(args, ["", "log-level"])
  const [first = "", second = "list"] = operands
  const readsOnly = C3_READ_ONLY.test(/^(agents|queue|service)$/.test(first) ? `${first} ${second}` : first)
  const asksOnly = /^(--help|-h|--version)$/.test(args.join(" "))
  return (readsOnly && !unsure) || asksOnly ? undefined : "it changes c3 itself"
}

/** In any case of letters, as macOS and Windows take them. */
const STARTS_OR_LOGS_IN = [
  /^(\/private)?\/(etc|boot)\/|^([a-z]:|\/[a-z])\/Windows\//i,
  /(^|\/)(\.ssh\/|\.(bashrc|bash_profile|profile|zshrc|zshenv|zprofile)$)/i,
  /(^|\/)(Library\/Launch(Agents|Daemons)|Start Menu\/Programs\/Startup)(\/|$)|PowerShell\/[^/]*profile\.ps1$/i,
]

/** Where a write wipes a disk, or changes who can log in and what every shell runs. */
export const dangerInWriting = (path: string): string | undefined => {
  if (/^\/dev\/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|mapper|md|dm-)/.test(path)) return DISK
  return STARTS_OR_LOGS_IN.some((pattern) => pattern.test(path.replaceAll("\\", "/")))
    ? "it changes a login or system file"
    : undefined
}

const writing = (paths: Words): string | undefined => paths.map(dangerInWriting).find(Boolean)

const RULES: ReadonlyArray<readonly [programs: RegExp, rule: Rule]> = [
  [/^g?rm$/, withFlag(TREE, "-r", "-R", "--recursive")],
  [/^rimraf$/, always(TREE)],
  [
    /^(del|erase|rd|ri|rmdir|remove-item)$/,
    withWord(TREE, /^((\/\w){0,3}\/s(\/\w){0,3}|-r(e(c\w*)?)?(:.*)?)$/i),
  ],
  [/^robocopy$/, withWord(TREE, /^\/+(mir|purge)$/i)],
  [/^g?find$/, (args) => (args.includes("-delete") ? TREE : undefined)],
  [/^rsync$/, (args) => (args.some((word) => word.startsWith("--del")) ? TREE : undefined)],
  [/^shred$/, always("it destroys files")],
  [/^(chmod|chown|chgrp)$/, withWord("it changes who may use a whole folder", /^(-[a-zA-Z]*R|--rec)/)],
  [/^git$/, git],
  [
    /^(mkfs(\..+)?|mke2fs|mkswap|newfs.*|wipefs|blkdiscard|[scg]?fdisk|s?gdisk|parted|diskpart|format(-volume)?|clear-disk)$/,
    always(DISK),
  ],
  [/^diskutil$/, withWord(DISK, /erase|partition|zero|random|reformat|delete/i)],
  [
    /^dd$/,
    (args) =>
      args
        .map((it) =>
          it.startsWith("of=") ? (isKnown(it) ? dangerInWriting(it.slice(3)) : UNSURE) : undefined,
        )
        .find(Boolean),
  ],
  [/^(tee|truncate|(set|add|clear)-content|out-file)$/, writing],
  [
    /^(cp|mv|ln|install|x?copy|move|(copy|move)-item)$/,
    (args) => writing(readOptions(args).operands.slice(-1)),
  ],
  [/^(shutdown|reboot|halt|poweroff|telinit|(stop|restart)-computer)$/, always(POWER)],
  [/^(killall|pkill|taskkill|stop-process|spps)$/, always("it ends processes by name")],
  [/^kill$/, (args) => (args.slice(1).includes("-1") ? "it ends every process" : undefined)],
  [
    /^systemctl$/,
    withWord(
      "it changes the machine's services",
      /^(poweroff|reboot|halt|kexec|suspend|hibernate|(re|dis)?enable|disable|mask|stop|kill|restart|edit|link)$/,
    ),
  ],
  [/^launchctl$/, unlessWord(LATER, /^(list|print.*)$/)],
  [/^crontab$/, (args) => (args.join() === "-l" ? undefined : LATER)],
  [/^(at|batch|systemd-run|(un)?register-scheduledtask|new-service)$/, always(LATER)],
  [/^schtasks$/, withWord(LATER, /^[/-](create|change|delete)$/i)],
  [/^reg$/, unlessWord("it writes to the registry", /^(query|export|compare)$/i)],
  [/^regedit$/, always("it writes to the registry")],
  [/^netsh$/, withWord(FIREWALL, /^(adv)?firewall$/i)],
  [
    /^(ip6?tables(-\w+)*|nft|ufw|firewall-cmd|pfctl)$/,
    unlessWord(FIREWALL, /^(-L|-S|list|status|--state|--list.*)$/),
  ],
  [/^(passwd|chpasswd|visudo|user(add|del|mod))$/, always("it changes who can log in")],
  [
    /^security$/,
    withWord("it reads or changes your keychain", /^(dump-keychain|export|\w+-\w+-password|delete-.*)$/),
  ],
  [
    /^(cmd|powershell|pwsh|wsl|parallel|iex|invoke-(expression|command)|start-process|saps)$/,
    always("c3 cannot read what it runs"),
  ],
  [/^(c3(-broker)?(\.cjs|@.*)?|cli\.[cm]js)$/, c3],
]

export const ruleFor = (program: string): Rule | undefined =>
  RULES.find(([names]) => names.test(program))?.[1]
