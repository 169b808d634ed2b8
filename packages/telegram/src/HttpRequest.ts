// One HTTP request through undici's dispatcher. Its entry loads half a megabyte that c3 does not use, and the stream
// that its `request` makes for each answer is on the path of every message.
import type { Dispatcher } from "undici"
import { getGlobalDispatcher } from "undici/lib/global.js"

type Options = Pick<Dispatcher.DispatchOptions, "method" | "headers" | "body"> & {
  readonly signal: AbortSignal
}

export const request = (
  url: string,
  { signal, ...options }: Options,
): Promise<{ readonly status: number; readonly body: Buffer }> =>
  new Promise((resolve, reject) => {
    const { origin, pathname, search } = new URL(url)
    const chunks: Array<Buffer> = []
    let started: Dispatcher.DispatchController | undefined
    let status = 0
    const abort = (): void => {
      reject(signal.reason as Error)
      started?.abort(signal.reason as Error)
    }
    signal.addEventListener("abort", abort)
    getGlobalDispatcher().dispatch(
      { ...options, origin, path: pathname + search },
      {
        onRequestStart: (controller) => {
          started = controller
          if (signal.aborted) abort()
        },
        onResponseStart: (_, code) => void (status = code),
        onResponseData: (_, chunk) => void chunks.push(chunk),
        onResponseEnd: () => {
          started = undefined
          resolve({ status, body: Buffer.concat(chunks) })
        },
        onResponseError: (_, error) => reject(error),
      },
    )
  })
