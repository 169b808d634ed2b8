// The composition root: the one list of features. Each may use the services of those above it.
import { agents } from "@c3/agents/Feature"
import { away } from "@c3/away/Feature"
import { awayOnMachines } from "@c3/away/machines/Feature"
import { controls } from "@c3/controls/Feature"
import type { Unmet } from "@c3/core/Broker"
import { core } from "@c3/core/Feature"
import type { Feature } from "@c3/core/runtime/Feature"
import { demo } from "@c3/demo/Feature"
import { hosts } from "@c3/hosts/Feature"
import { importGo } from "@c3/import-go/Feature"
import { ipc } from "@c3/ipc/Feature"
import { machines } from "@c3/machines/Feature"
import { opsCommands } from "@c3/ops/Commands"
import { brokerCommands } from "@c3/ops/daemon/Commands"
import { ops } from "@c3/ops/Feature"
import { overview } from "@c3/overview/Feature"
import { overviewOnMachines } from "@c3/overview/machines/Feature"
import { review } from "@c3/review/Feature"
import { speech } from "@c3/speech/Feature"
import { telegram } from "@c3/telegram/Feature"
import { webchat } from "@c3/webchat/Feature"
import { work } from "@c3/work/Feature"
import { jobs } from "@c3/work/jobs/Feature"
import { workOnMachines } from "@c3/work/machines/Feature"
import { messaging } from "@c3/work/messaging/Feature"

const list = [
  core,
  telegram,
  speech,
  webchat,
  ipc,
  hosts,
  agents,
  machines,
  controls,
  work,
  review,
  messaging,
  jobs,
  away,
  awayOnMachines,
  workOnMachines,
  overview,
  overviewOnMachines,
  brokerCommands,
  ops,
  opsCommands,
  importGo,
  demo,
] as const

type Missing = Unmet<typeof list>

/** If a feature needs a service that nothing above it provides, this fails to compile and names the service. */
const checked: [Missing] extends [never] ? ReadonlyArray<unknown> : { missing: Missing } = list

export const features = checked as ReadonlyArray<Feature>
