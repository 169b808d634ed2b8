import { expect, test } from "vitest"
import { Timeline } from "./Timeline.ts"

const message = (id, revision = 1) => ({ id, revision })
const shown = ({ messages }) => messages.map(({ id, revision }) => `${id}.${revision}`).join(" ")

test("events that overtake a page are neither lost nor shown twice", () => {
  const timeline = new Timeline()
  timeline.hear(message(2, 2))
  timeline.hear(message(3))
  timeline.begin({ messages: [message(1), message(2)], hasEarlier: false })
  timeline.hear(message(2))
  expect(shown(timeline)).toBe("1.1 2.2 3.1")
})

test("after a long absence the run has no gap, and earlier pages fill it in", () => {
  const timeline = new Timeline()
  timeline.begin({ messages: [message(1), message(2)], hasEarlier: false })
  timeline.disconnect()
  timeline.begin({ messages: [message(5), message(6)], hasEarlier: true })
  timeline.hear(message(3, 2))
  expect(shown(timeline)).toBe("5.1 6.1")
  timeline.extend({ messages: [message(3), message(4)], hasEarlier: true })
  expect(shown(timeline)).toBe("3.2 4.1 5.1 6.1")
})

test("older messages outlast a short cut, and a card among them is read again", () => {
  const timeline = new Timeline()
  timeline.begin({ messages: [message(3), message(4)], hasEarlier: true })
  timeline.extend({ messages: [{ ...message(1), buttons: [[]] }, message(2)], hasEarlier: false })
  timeline.disconnect()
  expect(timeline.mayHaveChanged()).toEqual([1])
  timeline.begin({ messages: [message(4), message(5)], hasEarlier: true, again: [message(1, 2)] })
  expect(shown(timeline)).toBe("1.2 2.1 3.1 4.1 5.1")
  expect(timeline.hasEarlier).toBe(false)
})
