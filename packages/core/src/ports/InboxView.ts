// What a host's inbox panel shows, as JSON. The page imports these types, so this file imports nothing.

export interface InboxTopic {
  readonly id: number
  readonly name: string
  readonly group: string | null
  readonly waiting: number
  /** The session that holds it, unless that is this one. */
  readonly holder: string | null
  readonly mine: boolean
  /** The arguments of `attach` that name it. */
  readonly address: Readonly<Record<string, unknown>>
}

export interface InboxMessage {
  readonly id: number
  readonly from: string
  readonly sentAt: number
  readonly text: string
}

export interface InboxView {
  readonly topics: ReadonlyArray<InboxTopic>
  /** The id of the topic that was asked for, or else of the attached one. */
  readonly shown: number | null
  /** Null while no operator has let this session read it. */
  readonly messages: ReadonlyArray<InboxMessage> | null
}

/** Reserved messages, as one turn for the model. Null when none wait. */
export type Reserved = { readonly token: string; readonly text: string; readonly count: number } | null
