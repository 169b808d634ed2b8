// Decodes character references such as `&amp;` and `&#x41;`, once. As in Markdown, the semicolon is required.
export { decodeHTMLStrict as decodeReferences } from "entities/decode"
