// The login page.
import type { VNode } from "preact"
import { useEffect, useState } from "preact/hooks"
import { call } from "../Broker.ts"
import { chat } from "../Chat.ts"
import { submitted } from "./Actions.ts"

export const Login = (): VNode => {
  const [canSend, setCanSend] = useState<boolean>()
  useEffect(
    () =>
      void call<{ canSend: boolean }>("link").then(
        (it) => setCanSend(it.canSend),
        () => undefined,
      ),
    [],
  )
  const logIn = submitted((field, form) => {
    void chat.logIn(field("link"))
    form.reset()
  })
  const ask = async (): Promise<void> => {
    await call("link", {})
    chat.notify("A link is in your private chat with the bot.")
  }
  return (
    <main class="login" aria-busy={canSend === undefined}>
      <img src="/icon.svg" alt="" />
      <h1>Log in to c3</h1>
      <p>
        On the computer that runs your agents, run <code>c3 web link</code> and open the link.
      </p>
      <form onSubmit={logIn}>
        <input
          name="link"
          aria-label="Login link"
          placeholder="Or paste it here"
          autoComplete="off"
          required
        />
        <button type="submit" class="button primary">
          Log in
        </button>
      </form>
      {canSend && (
        <button type="button" class="quiet" onClick={() => void chat.attempt(ask)}>
          Send me a link on Telegram
        </button>
      )}
      <p role="alert">{chat.toast}</p>
    </main>
  )
}
