// Tells whether an address is safe for secrets.

/** Whether what is sent there can be neither read nor changed on the way: HTTPS, or HTTP on loopback. */
export const isPrivateInTransit = ({ protocol, hostname }: URL): boolean =>
  protocol === "https:" || (protocol === "http:" && ["localhost", "127.0.0.1", "[::1]"].includes(hostname))
