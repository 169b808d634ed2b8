// What c3 needs from an operating system. Linux.ts, MacOS.ts and Windows.ts each implement it.
import type { Effect } from "effect"
import type { ChildProcessWithoutNullStreams } from "node:child_process"
import type { CommandLine } from "../Processes.ts"
import type { Refusal } from "../Refusal.ts"

export type Environment = Readonly<Record<string, string>>

export interface ProcessEntry {
  readonly pid: number
  readonly parent: number
  readonly commandLine: string
}

/** A shell that runs one command. `env` is added to the caller's. */
export interface ShellCall {
  readonly line: CommandLine
  readonly env?: Environment
}

export interface ServiceSpec {
  readonly node: string
  readonly launcher: string
  /** The daemon's whole environment. */
  readonly env: Environment
  readonly home: string
  readonly configHome: string
  readonly state: string
  readonly startLog: string
  readonly user: { readonly name: string; readonly uid: number }
  /** Home Manager's service counts only then. */
  readonly hasUsualFolders: boolean
}

/** One system's way to keep the broker running. Each only restarts it: the daemon adds the crash backoff. */
export interface Service {
  readonly kind: string
  /** The program that controls it. */
  readonly manager: string
  readonly isFromNix: boolean
  readonly files: ReadonlyArray<{ readonly path: string; readonly text: string }>
  /** The Node and the launcher, quoted as the files have them. */
  readonly commandText: (node: string, launcher: string) => string
  /** Makes the manager read a changed definition. Without it, that happens at the next login. */
  readonly reload?: Effect.Effect<unknown, Refusal>
  readonly enable: Effect.Effect<unknown, Refusal>
  readonly start: Effect.Effect<unknown, Refusal>
  /** Once it returns, the service can be enabled again. */
  readonly disable: Effect.Effect<unknown, Refusal>
  readonly isRunning: Effect.Effect<boolean>
  readonly advice?: string | undefined
}

export interface SystemCalls {
  /** Empty if they cannot be listed. */
  readonly processes: Effect.Effect<ReadonlyArray<ProcessEntry>>
  /** Empty if there is no such process. */
  readonly commandLineOf: (pid: number) => Effect.Effect<string>
  /**
   * Takes a child that was just started `detached`, with `mark` as its C3_TREE variable. The returned effect ends
   * it with its descendants, and waits for that.
   */
  readonly watchTree: (child: ChildProcessWithoutNullStreams, mark: string) => Effect.Effect<void>
  /** The shell for a check or a setup command. */
  readonly shell: (command: string, env: Environment) => ShellCall
  /** A shell that reads a command as the guard does, with no input and one output. Undefined if there is none. */
  readonly bash: (command: string, env: Environment) => ShellCall | undefined
  /** The commands to try, in order. Each holds the machine awake until it is stopped or that process dies. */
  readonly keepAwake: (pid: number) => ReadonlyArray<CommandLine>
  /** Copies a folder, sharing its files' blocks where the file system can. It makes no hard links. */
  readonly cloneFolder?: (from: string, to: string) => CommandLine
  /** Where the file that was opened by this path really is. */
  readonly pathOfOpenFile: (descriptor: number, path: string) => Promise<string>
  /** Where programs write temporary files. */
  readonly tempFolders: () => ReadonlyArray<string>
  /** The socket of the SSH agent, as the desktop session has told the service manager. */
  readonly sessionSshAgent: (env: Environment) => Effect.Effect<string | undefined, Refusal>
  readonly service: (spec: ServiceSpec) => Effect.Effect<Service>
}
