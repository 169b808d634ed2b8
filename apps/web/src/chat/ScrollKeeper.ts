// Keeps the reader's place in a list of messages while things above, below and inside it change.

const NEAR_END_PX = 60
const START_MARGIN_PX = 8

export class ScrollKeeper {
  /** Whether the view moves on to what is new. */
  isFollowing = true
  /** False while newer messages are left out of the list. */
  reachesNewest = true
  readonly #scroller: HTMLElement
  #top = 0
  #height = 0
  #anchor: { readonly element: HTMLElement; readonly at: number } | undefined
  /** The id of a message whose start need not be shown again. */
  #started: string | undefined

  constructor(scroller: HTMLElement) {
    this.#scroller = scroller
  }

  /** Call it on each scroll, and before the list changes. */
  remember(): void {
    const { scrollHeight, scrollTop: top, clientHeight } = this.#scroller
    const isNear = scrollHeight - top - clientHeight < NEAR_END_PX
    // The browser itself moves the view up when something shrinks for a moment, as a diff does while it loads.
    const wasPushed = scrollHeight !== this.#height && this.#top - top < clientHeight
    // Growth also takes the view from the end, but only scrolling up means that the person wants to stay.
    if (top !== this.#top)
      this.isFollowing =
        this.reachesNewest && (isNear || (this.isFollowing && (top > this.#top || wasPushed)))
    // Whoever has scrolled to the end is past the start of the last answer.
    if (top !== this.#top && isNear) this.#started = this.#tallAnswer()?.dataset.id
    this.#top = top
    this.#height = scrollHeight
    const element = this.#messages().find((it) => it.offsetTop + it.offsetHeight > top)
    this.#anchor = element && { element, at: element.offsetTop }
  }

  /** Call it after anything has changed size. */
  restore(): void {
    if (this.isFollowing) return this.#follow()
    const anchor = this.#anchor
    const moved = anchor?.element.isConnected ? anchor.element.offsetTop - anchor.at : 0
    if (moved !== 0) this.#scrollTo(this.#top + moved)
  }

  toEnd(): void {
    this.isFollowing = true
    this.#started = this.#tallAnswer()?.dataset.id
    this.#follow()
  }

  /** An answer that is taller than the view opens at its start, and the view stays there. */
  #follow(): void {
    const answer = this.#tallAnswer()
    if (!answer || answer.dataset.id === this.#started) return this.#scrollTo(this.#scroller.scrollHeight)
    this.#started = answer.dataset.id
    this.isFollowing = false
    this.#scrollTo(answer.offsetTop - START_MARGIN_PX)
  }

  #scrollTo(top: number): void {
    this.#scroller.scrollTop = top
    this.#top = this.#scroller.scrollTop
    this.remember()
  }

  #messages(): ReadonlyArray<HTMLElement> {
    return [...this.#scroller.querySelectorAll<HTMLElement>("[role=log] > article")]
  }

  /** The last tall message since the person wrote, unless a card waits below it. */
  #tallAnswer(): HTMLElement | undefined {
    const isTall = ({ offsetHeight }: HTMLElement): boolean => offsetHeight > this.#scroller.clientHeight
    const found = this.#messages().findLast((it) => isTall(it) || it.matches(".you, .card.open"))
    return found && isTall(found) && !found.matches(".you") ? found : undefined
  }
}
