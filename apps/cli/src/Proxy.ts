// Applies the proxy variables, which Node's `fetch` ignores.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"

/** Sends every `fetch` and Bot API call through HTTPS_PROXY or HTTP_PROXY, apart from NO_PROXY's hosts and this machine. */
export const useProxy = (env: NodeJS.ProcessEnv): Effect.Effect<void, Refusal> => {
  const read = (name: string): string => (env[name] || env[name.toUpperCase()] || "").trim()
  const address = (value: string): string =>
    value === "" || value.includes("://") ? value : `http://${value}`
  const [httpProxy, httpsProxy] = [address(read("http_proxy")), address(read("https_proxy"))]
  if (httpProxy + httpsProxy === "" || read("no_proxy") === "*") return Effect.void
  return Effect.tryPromise({
    try: async () => {
      const { EnvHttpProxyAgent, setGlobalDispatcher } = await import("undici")
      setGlobalDispatcher(
        new EnvHttpProxyAgent({
          httpProxy,
          httpsProxy,
          noProxy: `${read("no_proxy")},localhost,127.0.0.1,[::1]`,
        }),
      )
    },
    // The value may hold a password.
    catch: () => refuse("HTTPS_PROXY or HTTP_PROXY is not a proxy's address. Write it as http://host:port"),
  })
}
