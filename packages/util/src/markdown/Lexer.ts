// marked's lexer, on a budget, and without the rules that would hide what a model wrote.
import { Lexer, type Token, Tokenizer, type Tokens } from "marked"
import { lexInline } from "./Inline.ts"

const MAX_DEPTH = 32
/** In characters read. It is the same on every machine, so a text is always shown the same way. */
const BUDGET = 500_000
/** What a block, a cell or a mark costs beyond its characters. */
const WORK_PER_PIECE = 80

/** marked discards the cells past the header's last. */
const losesCells = (table: Tokens.Table): boolean =>
  table.raw.split("\n").some((line) => {
    const cells = line.replace(/\\./g, "x").trim().replace(/^\|/, "").split("|")
    return cells.slice(table.header.length).some((cell) => cell.trim() !== "")
  })

class ChatTokenizer extends Tokenizer {
  /** `lexInline` reads emphasis. */
  override emStrong(): undefined {}
  override del(): undefined {}
  /** `Optional<str>` is text. */
  override tag(): undefined {}

  /** `Vec<std::string>` and `Jo <jo@example.com>` keep their brackets. */
  override autolink(source: string): Tokens.Link | undefined {
    return /^<https?:/i.test(source) ? super.autolink(source) : undefined
  }

  /** Markup is shown as written. Prose that only opens with a tag is formatted. */
  override html(source: string): Tokens.HTML | undefined {
    const token = super.html(source)
    ;(this.lexer as BoundedLexer).spend(token?.raw.length ?? 0)
    return token?.raw.trimEnd().endsWith(">") && !/^ *<details/.test(token.raw) ? token : undefined
  }

  /** `[ERROR]: timeout` and a footnote define no link. */
  override def(source: string): Tokens.Def | undefined {
    const token = super.def(source)
    return token && !token.tag.startsWith("^") && /[/#]|\w\.\w/.test(token.href) ? token : undefined
  }

  /** `>= 20` and Python's `>>>` are not quotes. */
  override blockquote(source: string): Tokens.Blockquote | undefined {
    return /^ *>(?:=|>> )/.test(source) ? undefined : super.blockquote(source)
  }

  /** Models often leave the pipe in `a | b` unescaped, which Markdown takes for the end of the cell. */
  override table(source: string): Tokens.Table | undefined {
    const table = super.table(source)
    if (!table || !losesCells(table)) return table
    const escaped = super.table(table.raw.replace(/`[^`\n]*`/g, (code) => code.replace(/\\?\|/g, "\\|")))
    // With no header, it is shown as written.
    return escaped && !losesCells(escaped) ? { ...escaped, raw: table.raw } : { ...table, header: [] }
  }
}

/**
 * Left alone, marked overflows the stack on deep nesting, rereads the text at every level, and pads each table
 * row out to the header's width. This throws instead.
 */
export class BoundedLexer extends Lexer {
  #depth = 0
  #budget = BUDGET

  constructor() {
    super({ gfm: true, tokenizer: new ChatTokenizer() })
  }

  spend(characters: number): void {
    this.#budget -= characters + WORK_PER_PIECE
    if (this.#budget < 0) throw new RangeError("This Markdown costs too much to format")
  }

  #nested<A>(source: string, lex: () => A): A {
    this.spend(source.length)
    if (++this.#depth > MAX_DEPTH) throw new RangeError("This Markdown nests too deeply")
    const tokens = lex()
    this.#depth--
    return tokens
  }

  override blockTokens<A extends Array<Token>>(source: string, tokens?: A, clipped?: boolean): A {
    return this.#nested(source, () => super.blockTokens(source, tokens, clipped) as A)
  }

  override inlineTokens(source: string, tokens: Array<Token> = []): Array<Token> {
    const lexRest = (text: string): Array<Token> => {
      // From each of these, marked may search to the end for a closer.
      this.spend((text.match(/[[<`]/g)?.length ?? 0) * (10 + text.length / 200))
      return super.inlineTokens(text)
    }
    tokens.push(...this.#nested(source, () => lexInline(source, lexRest, () => this.spend(0))))
    return tokens
  }

  override inline(source: string, tokens?: Array<Token>): Array<Token> {
    this.spend(0)
    return super.inline(source, tokens)
  }
}
