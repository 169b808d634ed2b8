// Decodes the parts of Telegram's updates that c3 reads.
import { Either, ParseResult, Predicate, Schema, SchemaAST } from "effect"

/** A field of an unexpected shape counts as absent, so the rest of its message still arrives. */
const maybe = <A, I>(schema: Schema.Schema<A, I>) =>
  // A union with `undefined` would say the same, and double the cost of decoding.
  Schema.optionalWith(
    (schema as Schema.Schema<A | undefined, I>).annotations({
      decodingFallback: () => Either.right(undefined),
    }),
    { exact: true },
  )

/**
 * For a struct of many fields, of which a value has few: this decodes those that are there, where Schema would look
 * for each. Keys that are not listed are kept, because they tell what kind of message it is.
 */
const sparse = <A, I>({ ast }: Schema.Schema<A, I>): Schema.Schema<A, unknown> => {
  const fields = SchemaAST.getPropertySignatures(ast)
  const required = fields.filter(({ isOptional }) => !isOptional)
  const decoders = new Map(
    fields.map(({ name, type }) => [name, ParseResult.decodeUnknownEither(Schema.make(type))]),
  )
  const decode = (raw: unknown): Either.Either<A, ParseResult.ParseIssue> => {
    if (!Predicate.isRecord(raw) || required.some(({ name }) => !(name in raw)))
      return Either.left(new ParseResult.Type(ast, raw))
    const value = { ...raw }
    for (const key in value) {
      const field = decoders.get(key)?.(value[key])
      if (field?._tag === "Left") return Either.left(field.left)
      if (field) value[key] = field.right
    }
    return Either.right(value as A)
  }
  return Schema.declare([], { decode: () => decode, encode: () => ParseResult.succeed })
}

const text = maybe(Schema.String)
const number = maybe(Schema.Number)
const flag = maybe(Schema.Boolean)

const names = { first_name: text, last_name: text, username: text }
const User = Schema.Struct({ id: Schema.Int, is_bot: flag, ...names })
export type User = typeof User.Type

const Chat = Schema.Struct({ id: Schema.Int, type: Schema.String, title: text, is_forum: flag, ...names })

const Entity = Schema.Struct({
  type: Schema.String,
  offset: Schema.NonNegativeInt,
  length: Schema.NonNegativeInt,
  url: text,
  language: text,
})
export type Entity = typeof Entity.Type

const Origin = Schema.Struct({
  type: text,
  sender_user: maybe(User),
  sender_user_name: text,
  sender_chat: maybe(Chat),
  chat: maybe(Chat),
})
export type Origin = typeof Origin.Type

const File = Schema.Struct({
  file_id: Schema.String,
  file_size: number,
  file_name: text,
  mime_type: text,
  duration: number,
  emoji: text,
  is_animated: flag,
  is_video: flag,
})
export type File = typeof File.Type

const Location = Schema.Struct({ latitude: Schema.Number, longitude: Schema.Number, live_period: number })
const Labels = Schema.Array(Schema.Struct({ text: Schema.String, completion_date: number }))

const media = {
  animation: maybe(File),
  photo: maybe(Schema.Array(File)),
  video: maybe(File),
  video_note: maybe(File),
  voice: maybe(File),
  audio: maybe(File),
  document: maybe(File),
  sticker: maybe(File),
  location: maybe(Location),
  venue: maybe(Schema.Struct({ location: Location, title: text, address: text })),
  contact: maybe(Schema.Struct({ phone_number: Schema.String, vcard: text, ...names })),
  poll: maybe(Schema.Struct({ question: Schema.String, options: Labels })),
  checklist: maybe(Schema.Struct({ title: Schema.String, tasks: Labels })),
  dice: maybe(Schema.Struct({ emoji: Schema.String, value: Schema.Number })),
}

const body = {
  ...media,
  text,
  entities: maybe(Schema.Array(Entity)),
  caption: text,
  caption_entities: maybe(Schema.Array(Entity)),
  rich_message: maybe(Schema.Struct({ blocks: Schema.Unknown })),
}
export type Body = Schema.Struct.Type<typeof body>

const posted = {
  ...body,
  message_id: Schema.Int,
  from: maybe(User),
  sender_chat: maybe(Chat),
  forum_topic_created: maybe(Schema.Struct({ name: Schema.String, is_name_implicit: flag })),
}

const address = { chat: Chat, date: number, message_thread_id: number, is_topic_message: flag }

const Message = sparse(
  Schema.Struct({
    ...posted,
    ...address,
    edit_date: number,
    media_group_id: text,
    via_bot: maybe(User),
    forward_origin: maybe(Origin),
    reply_to_message: maybe(sparse(Schema.Struct(posted))),
    external_reply: maybe(sparse(Schema.Struct({ ...media, origin: maybe(Origin) }))),
    quote: maybe(Schema.Struct({ text: Schema.String })),
    forum_topic_edited: maybe(Schema.Struct({ name: text })),
    migrate_to_chat_id: number,
    migrate_from_chat_id: number,
  }),
)
export type Message = typeof Message.Type

const Tap = Schema.Struct({
  id: Schema.String,
  from: User,
  data: text,
  /** An inaccessible message has the date 0, and does not say which topic it is in. */
  message: maybe(Schema.Struct({ message_id: Schema.Int, ...address })),
})
export type Tap = typeof Tap.Type

const Membership = Schema.Struct({
  chat: Chat,
  new_chat_member: Schema.Struct({ status: Schema.String, is_member: flag, can_send_messages: flag }),
})
export type Membership = typeof Membership.Type

const Reactions = Schema.Array(Schema.Struct({ type: Schema.String, emoji: text }))
const Reaction = Schema.Struct({
  chat: Chat,
  message_id: Schema.Int,
  user: maybe(User),
  old_reaction: Reactions,
  new_reaction: Reactions,
})
export type Reaction = typeof Reaction.Type

const Poll = Schema.Struct({
  id: Schema.String,
  question: Schema.String,
  options: Schema.Array(Schema.Struct({ text: Schema.String, voter_count: Schema.Number })),
  total_voter_count: Schema.Number,
  is_closed: Schema.Boolean,
})
export type Poll = typeof Poll.Type

const kinds = {
  message: Message,
  edited_message: Message,
  callback_query: Tap,
  message_reaction: Reaction,
  poll: Poll,
  my_chat_member: Membership,
}
const Update = Schema.partialWith(Schema.Struct(kinds), { exact: true })
export type Update = typeof Update.Type

/** Sent with every poll, since Telegram remembers the list that any earlier program gave it. */
export const ALLOWED_UPDATES = Object.keys(kinds) as Array<keyof Update>

export const decodeUpdate = Schema.decodeUnknownOption(sparse(Update))

/** All that the poll loop needs of a batch in order to confirm it. */
export const isBatch = Schema.is(Schema.Array(Schema.Struct({ update_id: Schema.Int })))
