// The page's requests to the broker, and its event stream.
import { type ChatEvent, HEARTBEAT_MS, KEY_HEADER } from "@c3/webchat/Protocol"

export const LOGIN_KEY = "login"

/** The broker refused. Any other error means that it could not be reached. */
export class Refused extends Error {
  readonly status: number
  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

export const explain = (error: unknown): string =>
  error instanceof Refused ? error.message : "c3 is out of reach. Try again when it is connected."

/** A body makes it a POST. */
export const request = async (path: string, body?: object, signal?: AbortSignal): Promise<Response> => {
  const response = await fetch(`/api/${path}`, {
    headers: { [KEY_HEADER]: localStorage.getItem(LOGIN_KEY) ?? "" },
    signal: signal ?? AbortSignal.timeout(120_000),
    ...(body && { method: "POST", body: body instanceof FormData ? body : JSON.stringify(body) }),
  })
  if (response.ok) return response
  throw new Refused(response.status, ((await response.json()) as { message: string }).message)
}

export const call = async <A>(path: string, body?: object, signal?: AbortSignal): Promise<A> =>
  (await (await request(path, body, signal)).json()) as A

/** Returns or throws when the stream ends. A missed heartbeat reveals a dead connection. */
export const follow = async (
  onEvent: (event: ChatEvent) => void,
  connection: AbortController,
): Promise<void> => {
  const startWatchdog = (): number => window.setTimeout(() => connection.abort(), HEARTBEAT_MS * 1.5)
  let watchdog = startWatchdog()
  try {
    const { body } = await request("events", undefined, connection.signal)
    const reader = (body as NonNullable<typeof body>).pipeThrough(new TextDecoderStream()).getReader()
    let rest = ""
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(watchdog)
      watchdog = startWatchdog()
      const lines = (rest + chunk.value).split("\n")
      rest = lines.pop() ?? ""
      for (const line of lines) onEvent(JSON.parse(line) as ChatEvent)
    }
  } finally {
    clearTimeout(watchdog)
    connection.abort()
  }
}

interface Declared {
  readonly input: { readonly Encoded: unknown }
  readonly output: { readonly Encoded: unknown }
}
export type OutputOf<Endpoint extends Declared> = Endpoint["output"]["Encoded"]

/** Runs an operation that is marked `.web()`. Import its endpoint as a type, or the page would bundle Effect. */
export const operate = <Endpoint extends Declared>(
  name: string,
  input: Endpoint["input"]["Encoded"] & object,
  signal?: AbortSignal,
): Promise<OutputOf<Endpoint>> => call(`operations/${name}`, input, signal)
