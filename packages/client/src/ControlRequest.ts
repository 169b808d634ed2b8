// One request to the running broker. It uses only `node:*`, so that a short command need not load Effect.
export type Reply =
  | { readonly _tag: "Answered"; readonly body: unknown }
  | { readonly _tag: "Refused"; readonly message: string }
  | { readonly _tag: "NotRunning" }

export const OTHER_VERSION = "The running broker is another version of c3. Restart it."
const CUT_OFF: Reply = {
  _tag: "Refused",
  message: "The broker stopped before it answered. Look at: c3 status",
}

const replyOf = (status: number | undefined, text: string): Reply => {
  try {
    const body = JSON.parse(text) as { readonly message?: unknown } | null
    if (status === 200) return { _tag: "Answered", body }
    return { _tag: "Refused", message: typeof body?.message === "string" ? body.message : OTHER_VERSION }
  } catch {
    return CUT_OFF
  }
}

/** It has no timeout, since some endpoints wait for a person. */
export const post = (
  socketPath: string,
  endpoint: string,
  body: unknown,
  signal?: AbortSignal,
): Promise<Reply> =>
  new Promise((resolve) => {
    // Loaded here because help never needs it.
    const { request } = process.getBuiltinModule("node:http")
    request({ socketPath, path: `/${endpoint}`, method: "POST", agent: false, signal }, (response) => {
      let text = ""
      response
        .setEncoding("utf8")
        .on("data", (more: string) => (text += more))
        .on("end", () => resolve(replyOf(response.statusCode, text)))
        .on("error", () => resolve(CUT_OFF))
    })
      .on("error", ({ syscall }: NodeJS.ErrnoException) =>
        resolve(syscall === "connect" ? { _tag: "NotRunning" } : CUT_OFF),
      )
      .end(JSON.stringify(body))
  })
