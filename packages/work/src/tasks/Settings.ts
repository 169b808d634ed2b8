// The config keys of tasks, loops and teams.
import { AtLeastOne, deriveSection, group, key, Positive, section } from "@c3/core/runtime/ConfigKeys"
import { Either, Schema } from "effect"

const tasks = group({
  max_concurrent: key(AtLeastOne, 3, "Tasks running at once, over all agents."),
  max_minutes: key(Positive, 120, "Working time of a task or a whole loop. Waits for a tap do not count."),
  max_iterations: key(AtLeastOne, 10, "The default of a loop's `--max`."),
  max_cost_usd: key(Positive, 10, "The cost cap of a task, a whole loop or a whole team."),
  tokens_per_usd: key(
    AtLeastOne,
    200_000,
    "Turns the cost cap into tokens where no cost is reported, as by Codex.",
  ),
  max_idle_iterations: key(AtLeastOne, 3, "How many iterations in a row with no progress stop a loop."),
  setup_timeout_seconds: key(Positive, 900, "Time for an agent's setup command."),
  check_timeout_seconds: key(Positive, 600, "Time for a loop's command or judge."),
})

export const tasksSection = deriveSection(section(Schema.Struct({ tasks })), (it) => Either.right(it.tasks))
