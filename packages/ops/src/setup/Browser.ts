import { offerKeys } from "@c3/agents/setup/Keys"
import { ensureRunning, recordEnvironment } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { print } from "@c3/client/Output"
import { ReloadConfig } from "@c3/core/status/Api"
import { nextSteps } from "@c3/hosts/setup/NextSteps"
import { type HostChoice, wireHosts } from "@c3/hosts/setup/Wire"
import { openConfig } from "@c3/telegram/setup/Token"
import { setValues } from "@c3/util/JsonEdits"
import { refuse } from "@c3/util/Refusal"
import { valueAt } from "@c3/util/Values"
import { CHANNEL, DEFAULT_LISTEN } from "@c3/webchat/Settings"
import { offerLink } from "@c3/webchat/setup/Link"
import { Effect } from "effect"
import { type AddressInfo, createServer } from "node:net"

const KEYS = ["channels", CHANNEL]
const { hostname, port: usualPort } = new URL(`http://${DEFAULT_LISTEN}`)

const tryPort = (port: number): Effect.Effect<number, Error> =>
  Effect.async((resume) => {
    const probe = createServer().on("error", (error) => resume(Effect.fail(error)))
    probe.listen(port, hostname, () => {
      const bound = (probe.address() as AddressInfo).port
      probe.close(() => resume(Effect.succeed(bound)))
    })
  })

/** The port is saved, because a browser's login belongs to one address. */
const freePort = Effect.mapError(
  Effect.orElse(tryPort(Number(usualPort)), () => tryPort(0)),
  ({ message }) => refuse(`c3 cannot listen on ${hostname}: ${message}`),
)

/** Turns the web chat on, connects hosts and prints a login link. Settings that it finds there stay. */
export const setUpBrowser = Effect.fnUntraced(function* (hosts: HostChoice) {
  const listen = `${hostname}:${yield* freePort}`
  yield* (yield* openConfig).update((file) =>
    setValues(file, [valueAt(file, KEYS) ? [[...KEYS, "enabled"], true] : [KEYS, { enabled: true, listen }]]),
  )
  yield* Effect.all([recordEnvironment, ensureRunning, callBroker(ReloadConfig, {})])
  const { wired, failures } = yield* wireHosts(hosts)
  yield* offerKeys(false)
  yield* print(nextSteps(wired, CHANNEL, "Write to it in your browser."), "")
  yield* offerLink(true)
  if (failures.length > 0) return yield* refuse(`\n${failures.join("\n")}\nThen run: c3 setup --web`)
})
