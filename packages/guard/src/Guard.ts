// Tells whether a shell command is dangerous, from its syntax tree.
import { expandHome, realPath } from "@c3/util/Folders"
import { foldCase, plainPath } from "@c3/util/system/PathNames"
import type { SystemName } from "@c3/util/system/Platform"
import { join, resolve } from "node:path"
import { forEachChild, parse, type Redirection, type SyntaxNode, type Word } from "unbash"
import { namesC3 } from "./Grants.ts"
import { type Launched, launchedBy } from "./Launchers.ts"
import { readBy, type Reading } from "./Readers.ts"
import { readingsOf } from "./Readings.ts"
import { dangerInWriting, ruleFor } from "./Rules.ts"
import { ANY_WORDS, isKnown, joinBrokenWords, joinParts, programOf, valueOf, type Words } from "./Words.ts"

interface GuardContext {
  /** Where the command starts. */
  readonly cwd: string
  /** The person's own `agents.danger_patterns`. A match is dangerous. */
  readonly patterns: ReadonlyArray<RegExp>
  readonly folders?: { readonly config: string }
  readonly system?: SystemName
  /** Why the command may not read this unasked. */
  readonly dangerInReading?: (reading: Reading) => string | undefined
}

export const MAX_LENGTH = 100_000
/** In nodes of the syntax tree, and programs that launch one another. */
const MAX_DEPTH = 64
/** Code inside code is read again at each level, so the whole has a limit too. */
const MAX_READ = 4 * MAX_LENGTH
const MAX_HEREDOCS = 2000

const TOO_MUCH = "it is too long or too deeply nested to check"
const UNKNOWN = "c3 cannot tell what it runs"
const UNPARSED = "c3 cannot parse it"
const OWN_FILES = "it touches c3's own files"

/** Where a command's standard input comes from. */
type Input = "none" | "file" | "pipe" | { readonly text: string }

interface Position {
  readonly depth: number
  readonly input: Input
  /** The function whose body this is. */
  readonly inside?: string
  readonly ignoresQuotes?: boolean
  /** Where the nearest subshell begins. */
  readonly subshellAt?: number
  /** Within `((`, bash first tries arithmetic, and then runs a here-document's lines as commands. */
  readonly losesHereDocs?: boolean
}

const inputOf = (redirects: ReadonlyArray<Redirection>, outer: Input): Input => {
  const last = redirects.findLast(
    ({ operator, descriptor }) =>
      operator.startsWith("<") && (!descriptor || ("value" in descriptor && descriptor.value === 0)),
  )
  if (!last) return outer
  if (last.type === "HereDoc") {
    const { parts, text } = last.body
    return { text: parts ? joinParts(parts, true) : text }
  }
  const target = last.target ? valueOf(last.target) : ANY_WORDS
  if (last.type === "HereString") return { text: target }
  return last.operator === "<" && isKnown(target) && !/^\/(dev|proc)\//.test(target) ? "file" : "pipe"
}

/** The parser reads text once for each parenthesis around it, and here-documents once for each other. */
const isCostly = (script: string): boolean => {
  let open = 0
  for (const [mark] of script.matchAll(/[()]/g))
    if ((open = Math.max(0, open + (mark === "(" ? 1 : -1))) > MAX_DEPTH) return true
  return script.split("<<").length > MAX_HEREDOCS
}

const CODE = /[$<>]\(|`/

/** The parser leaves some malformed words whole, with no error, and the shell still runs the code in them. */
const hasUnreadCode = ({ parts, text }: Word): boolean => !parts && CODE.test(text.replace(/\\[^]/g, "_"))

/** In these, single quotes may quote nothing, though the parser takes them to. */
const ignoresQuotes = (node: SyntaxNode): boolean =>
  node.type === "Assignment" ? /\]\+?=/.test(node.text) : /^(Arithmetic|ParameterExpansion)/.test(node.type)

const firstOf = <A>(items: Iterable<A>, check: (item: A) => string | undefined): string | undefined => {
  for (const item of items) {
    const danger = check(item)
    if (danger) return danger
  }
  return undefined
}

/**
 * Says in a few words why a shell command needs a tap even under `/auto on`, or returns undefined when it does not.
 * Such a command is never offered as Always. One that cannot be parsed needs a tap, and so does one that changes
 * anything through the `c3` CLI. A pattern can take any time, so call it within a time limit.
 */
export const dangerIn = (command: string, context: GuardContext): string | undefined => {
  const { cwd, patterns, folders, system, dangerInReading = () => undefined } = context
  let budget = MAX_READ
  // A link gives the folder two names, as /tmp and /private/tmp are on macOS.
  const configFolders = (folders ? [folders.config, realPath(folders.config)] : []).map((it) =>
    foldCase(it, system),
  )

  const inPatterns = (text: string): string | undefined =>
    firstOf(patterns, (pattern) =>
      text.search(pattern) < 0 ? undefined : `it matches your pattern ${pattern.source}`,
    )

  const inPath = (word: string): string | undefined => {
    if (/\bc3(-control|-mcp)?\.sock|\bc3\.db\b|\.config\/c3(?![\w.-])/i.test(word)) return OWN_FILES
    if (!folders || word.length > 4096) return undefined
    const path = foldCase(resolve(cwd, plainPath(expandHome(word), cwd, system) ?? word), system)
    return configFolders.some((it) => path === it || path.startsWith(join(it, "mappings.json")))
      ? OWN_FILES
      : undefined
  }

  const inScript = (script: string, position: Position): string | undefined => {
    if ((budget -= script.length) < 0 || isCostly(script)) return TOO_MUCH
    if (!isKnown(script)) return UNKNOWN
    // Both readings count, since a comment or a quoted here-document keeps its backslashes.
    const readings = new Set([script, joinBrokenWords(script)])
    return firstOf(readings, (text) => inPatterns(text) ?? inNode(parse(text), position))
  }

  const inLaunched = (launched: Launched, position: Position): string | undefined => {
    if ("command" in launched) return inCommand(launched.command, position)
    if ("script" in launched) return inScript(launched.script, position)
    if ("foreign" in launched) {
      if (!isKnown(launched.foreign.replace(/^-\w+ /, "").charAt(0))) return UNKNOWN
      return namesC3(launched.foreign) ? "it may change c3 itself" : undefined
    }
    const { input } = position
    if (typeof input === "object")
      return inLaunched(launched.input === "shell" ? { script: input.text } : { foreign: input.text }, {
        ...position,
        input: "none",
      })
    if (input === "pipe") return "it runs code from a pipe"
    return input === "none" && launched.input === "shell"
      ? "it opens a shell that could run anything"
      : undefined
  }

  const inCommand = ([first, ...args]: Words, position: Position): string | undefined => {
    if (first === undefined) return undefined
    if (position.depth > MAX_DEPTH || (budget -= args.length) < 0) return TOO_MUCH
    const program = programOf(first)
    if (program === undefined) return UNKNOWN
    if (first === position.inside && position.input === "pipe")
      return "it starts copies of itself without end"
    const deeper = { ...position, depth: position.depth + 1 }
    return (
      ruleFor(program)?.(args) ??
      firstOf(readBy(program, args), dangerInReading) ??
      (patterns.length > 0 ? inPatterns([program, ...args].join(" ")) : undefined) ??
      firstOf(launchedBy(program, args), (launched) => inLaunched(launched, deeper))
    )
  }

  const inOwnText = (node: SyntaxNode, position: Position): string | undefined => {
    if (node.type === "Script") return node.errors?.length ? UNPARSED : undefined
    if (node.type === "Unknown" || (node.type === "HereDoc" && position.losesHereDocs)) return UNPARSED
    if (node.type === "Word") return hasUnreadCode(node) ? UNPARSED : inPath(valueOf(node))
    if (node.type === "SingleQuoted" || node.type === "AnsiCQuoted")
      return position.ignoresQuotes && CODE.test(node.value) ? UNPARSED : undefined
    if (node.type === "HereDocBody") return /c3-control\.sock/.test(node.text) ? OWN_FILES : undefined
    if (node.type === "Redirect" && node.target) {
      const path = valueOf(node.target)
      return node.operator.includes(">") ? dangerInWriting(path) : dangerInReading({ path, deep: false })
    }
    // The parser reads nested code when asked for it, and leaves out what is past its own limit.
    if ("script" in node && ((budget -= node.text.length) < 0 || !node.script)) return TOO_MUCH
    if (node.type !== "Command" || !node.name) return undefined
    const words = [node.name, ...node.args].map((it) => (it.type === "Word" ? valueOf(it) : it.text))
    return inCommand(words, { ...position, input: inputOf(node.redirects, position.input) })
  }

  const inNode = (node: SyntaxNode, position: Position): string | undefined => {
    if (position.depth > MAX_DEPTH) return TOO_MUCH
    const inner = { ...position, depth: position.depth + 1 }
    if (node.type === "Script" || ignoresQuotes(node)) inner.ignoresQuotes = node.type !== "Script"
    if (node.type === "Subshell") {
      inner.losesHereDocs ||= position.subshellAt === node.pos - 1
      inner.subshellAt = node.pos
    }
    if (node.type === "Function") inner.inside = node.name.value
    if (node.type === "Redirected") inner.input = inputOf(node.redirects, position.input)
    if (node.type === "ProcessSubstitution" && node.operator === ">") inner.input = "pipe"
    let danger = inOwnText(node, position)
    if (danger) return danger
    forEachChild(node, (child) => {
      const piped = node.type === "Pipeline" && child !== node.commands[0]
      danger ??= inNode(child, piped ? { ...inner, input: "pipe" } : inner)
    })
    return danger
  }

  if (command.length > MAX_LENGTH) return TOO_MUCH
  return firstOf(readingsOf(command, system), (script) => inScript(script, { depth: 0, input: "none" }))
}
