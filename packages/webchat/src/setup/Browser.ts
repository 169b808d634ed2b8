// Sets up the web chat, and prints login links.
import { ensureRunning, recordEnvironment } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { print } from "@c3/client/Output"
import { printQrCode } from "@c3/client/QrCode"
import { nextSteps, offerExtras, openConfig, startOrReload } from "@c3/client/Setup"
import type { ConnectAgents } from "@c3/core/runtime/SetupStep"
import { setValues } from "@c3/util/JsonEdits"
import { refuse } from "@c3/util/Refusal"
import { valueAt } from "@c3/util/Values"
import { Effect } from "effect"
import { type AddressInfo, createServer } from "node:net"
import { MakeLink } from "../Api.ts"
import { CHANNEL, DEFAULT_LISTEN, webSection } from "../Settings.ts"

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

/** It does not open the browser, since other users of the machine could read the link on its command line. */
export const offerLink = Effect.fnUntraced(function* (flags: { readonly print: boolean }) {
  yield* ensureRunning
  const { link, isLocalOnly } = yield* callBroker(MakeLink, flags)
  if (link === undefined)
    return yield* print("A login link is in your private chat with the bot. To print one here, add --print.")
  yield* print(
    `Open this link${isLocalOnly ? " in a browser on this computer" : ""}. It works once, for 10 minutes.`,
    `\n  ${link}\n`,
    "Whoever opens it can run commands on this machine, so keep it to yourself.",
  )
  if (!isLocalOnly) yield* printQrCode(link)
})

/** Settings that it finds in the config stay. */
export const setUpBrowser = Effect.fnUntraced(function* (_: object, connectAgents: ConnectAgents) {
  const listen = `${hostname}:${yield* freePort}`
  yield* (yield* openConfig(webSection)).update((file) =>
    setValues(file, [valueAt(file, KEYS) ? [[...KEYS, "enabled"], true] : [KEYS, { enabled: true, listen }]]),
  )
  yield* Effect.zipRight(recordEnvironment, startOrReload)
  const { failures, howToAttach } = yield* connectAgents
  yield* offerExtras
  yield* print(nextSteps(...howToAttach(CHANNEL), "Write to it in your browser."), "")
  yield* offerLink({ print: true })
  if (failures.length > 0) return yield* refuse(`\n${failures.join("\n")}\nThen run: c3 setup --web`)
})
