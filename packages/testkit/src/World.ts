import { type PairedConfig, pairedConfig } from "@c3/fake-telegram/PairedConfig"
import type { Room, Topic } from "@c3/fake-telegram/Places"
import { StandIn, type StandInOptions } from "@c3/fake-telegram/StandIn"
import type { User } from "grammy/types"
import { McpHost, type McpHostOptions } from "./McpHost.ts"
import { type Running, Sandbox } from "./Sandbox.ts"

export interface WorldOptions {
  /** The forum's topics, all known to c3. Defaults to one, `orchard`. */
  readonly topics?: ReadonlyArray<string>
  readonly telegram?: StandInOptions
  /** Changes the config before it is written. */
  readonly configure?: (config: PairedConfig, world: World) => void
  /** False leaves starting the daemon to the test, or to an adapter. */
  readonly daemon?: boolean
}

/** A sandbox in which setup has been done: a paired operator, their DM, and a forum with topics. */
export class World extends Sandbox {
  readonly telegram: StandIn
  readonly operator: User
  readonly dm: Room
  /** As a conversation, this is General. */
  readonly forum: Room
  /** As first written. Change it and pass it to `writeConfig` to edit the file. */
  readonly config: PairedConfig

  private constructor(telegram: StandIn, topics: ReadonlyArray<string>) {
    super()
    this.telegram = telegram
    this.operator = telegram.user("Operator", { username: "operator" })
    this.dm = telegram.dm(this.operator, { started: true })
    this.forum = telegram.forum("Workshop", this.operator)
    for (const name of topics) this.forum.createTopic(name)
    telegram.updates.dropPending()
    // The board posts by its own clock, so it would take faults and counts that a test means for other messages.
    this.config = { ...pairedConfig(telegram, this.forum), board: false }
  }

  /** Call `close` when done, for example from vitest's `onTestFinished`. */
  static async start(options: WorldOptions = {}): Promise<World> {
    const world = new World(await StandIn.start(options.telegram), options.topics ?? ["orchard"])
    try {
      options.configure?.(world.config, world)
      world.writeConfig(world.config)
      if (options.daemon !== false) await world.startDaemon()
      return world
    } catch (error) {
      await world.close()
      throw error
    }
  }

  topic(name = "orchard"): Topic {
    return this.forum.topic(name)
  }

  host(options?: McpHostOptions): Promise<McpHost> {
    return McpHost.start(this, options)
  }

  /** For a world with no adapter running. An adapter starts the next daemon itself: use `killDaemon` there. */
  async restartDaemon(signal?: NodeJS.Signals): Promise<Running> {
    await this.killDaemon(signal)
    return this.startDaemon()
  }

  override async close(): Promise<void> {
    await super.close()
    await this.telegram.close()
  }
}
