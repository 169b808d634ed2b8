import { agents } from "@c3/agents/Feature"
import { coreLayer, filesLayer, start } from "@c3/core/Core"
import { configFile, databaseFile, type Folders } from "@c3/core/runtime/Paths"
import { hosts } from "@c3/hosts/Feature"
import { ipc } from "@c3/ipc/Feature"
import { ops } from "@c3/ops/Feature"
import { speech } from "@c3/speech/Feature"
import { telegram } from "@c3/telegram/Feature"
import { webchat } from "@c3/webchat/Feature"
import { work } from "@c3/work/Feature"
import { jobs } from "@c3/work/jobs/Feature"
import { messaging } from "@c3/work/messaging/Feature"
import { Layer } from "effect"

/** The composition root: the one place that names every package. */
const features = [telegram, webchat, ipc, hosts, speech, agents, work, messaging, jobs, ops]

export const configSections = features.flatMap(({ sections }) => sections)
export const featureTables = features.flatMap(({ tables }) => tables)

/** The whole broker, started, but with no socket open. Each line may use the services of those below it. */
export const brokerLayer = (folders: Folders) =>
  Layer.scopedDiscard(start).pipe(
    Layer.provideMerge(ops.layer),
    Layer.provideMerge(jobs.layer),
    Layer.provideMerge(messaging.layer),
    Layer.provideMerge(work.layer),
    Layer.provideMerge(agents.layer),
    Layer.provideMerge(hosts.layer),
    Layer.provideMerge(ipc.layer),
    Layer.provideMerge(webchat.layer),
    Layer.provideMerge(speech.layer),
    Layer.provideMerge(telegram.layer),
    Layer.provideMerge(filesLayer),
    Layer.provideMerge(
      coreLayer({
        configFile: configFile(folders),
        sections: configSections,
        database: databaseFile(folders),
        tables: featureTables,
        degradable: true,
      }),
    ),
  )
