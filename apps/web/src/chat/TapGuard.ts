// Makes buttons ignore taps briefly after they appear, change or move, so that a double tap answers nothing unread.

const SETTLE_MS = 1000
const BUTTONS = ".buttons > *"

interface Seen {
  /** The label, and the text that it answers. */
  readonly meaning: string
  readonly place: DOMRect
  readonly readyAt: number
}

const meaningOf = (button: Element): string =>
  `${button.textContent}\n${button.closest(".bubble")?.querySelector(".text")?.textContent}`

const isSamePlace = (one: DOMRect, other: DOMRect): boolean =>
  Math.abs(one.left - other.left) + Math.abs(one.top - other.top) < 4

export class TapGuard {
  readonly #scroller: HTMLElement
  readonly #stop = new AbortController()
  readonly #observers: ReadonlyArray<MutationObserver | ResizeObserver>
  #seen = new WeakMap<Element, Seen>()
  #timer: ReturnType<typeof setTimeout> | undefined

  constructor(scroller: HTMLElement) {
    this.#scroller = scroller
    const changes = new MutationObserver(() => this.check())
    changes.observe(scroller, { childList: true, characterData: true, subtree: true })
    const sizes = new ResizeObserver(() => this.check())
    for (const element of [scroller, ...scroller.children]) sizes.observe(element)
    this.#observers = [changes, sizes]

    const { signal } = this.#stop
    // A person who scrolls sees where the buttons go.
    scroller.addEventListener("scroll", () => this.check({ byPerson: true }), { signal, passive: true })
    scroller.addEventListener("click", (event) => this.#onClick(event), { signal, capture: true })
    const onReturn = (): void => {
      this.#seen = new WeakMap()
      this.check()
    }
    document.addEventListener("visibilitychange", onReturn, { signal })
  }

  /** Looks at every button again. Call it after scrolling the page by code. */
  check({ byPerson = false } = {}): void {
    const now = performance.now()
    let nextReadyAt = Infinity
    const buttons = [...this.#scroller.querySelectorAll(BUTTONS)]
    // Every place is read before any attribute is set, or each read would lay the page out again.
    for (const [button, place] of buttons.map((it) => [it, it.getBoundingClientRect()] as const)) {
      const before = this.#seen.get(button)
      const meaning = byPerson && before ? before.meaning : meaningOf(button)
      const isSame = before?.meaning === meaning && (byPerson || isSamePlace(before.place, place))
      const readyAt = isSame ? before.readyAt : now + SETTLE_MS
      this.#seen.set(button, { meaning, place, readyAt })
      button.ariaDisabled = readyAt > now ? "true" : null
      if (readyAt > now) nextReadyAt = Math.min(nextReadyAt, readyAt)
    }
    clearTimeout(this.#timer)
    if (nextReadyAt < Infinity) this.#timer = setTimeout(() => this.check(), nextReadyAt - now + 1)
  }

  close(): void {
    clearTimeout(this.#timer)
    this.#stop.abort()
    for (const observer of this.#observers) observer.disconnect()
  }

  #onClick(event: MouseEvent): void {
    const button = (event.target as Element).closest(BUTTONS)
    if (!button) return
    this.check()
    // The tap's own time counts, as a busy page may handle it much later.
    if (event.timeStamp >= (this.#seen.get(button)?.readyAt ?? Infinity)) return
    event.preventDefault()
    event.stopPropagation()
  }
}
