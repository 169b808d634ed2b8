// The login page.
import type { VNode } from "preact"
import { call } from "../Broker.ts"
import { chat } from "../Chat.ts"

/** A handler for a form with one field, which it empties. */
export const submitted =
  (use: (value: string) => void) =>
  (event: Event): void => {
    event.preventDefault()
    const form = event.currentTarget as HTMLFormElement
    use(form.querySelector("input")?.value ?? "")
    form.reset()
  }

export const Login = (): VNode => {
  const ask = async (): Promise<void> => {
    await call("link", {})
    chat.notify("A link is in your private chat with the bot.")
  }
  return (
    <main class="login">
      <img src="/icon.svg" alt="" />
      <h1>Log in to c3</h1>
      <p>
        On the computer that runs your agents, run <code>c3 web link</code> and open the link.
      </p>
      <form onSubmit={submitted((link) => void chat.logIn(link))}>
        <input aria-label="Login link" placeholder="Or paste it here" autoComplete="off" required />
        <button type="submit">Log in</button>
      </form>
      <button type="button" class="quiet" onClick={() => void chat.attempt(ask)}>
        Send me a link on Telegram
      </button>
      <p role="alert">{chat.toast}</p>
    </main>
  )
}
