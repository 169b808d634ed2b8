// Under Wine, turning on keep-alive before a socket has connected fails the connection.
process.removeAllListeners("warning")
process.binding("tcp_wrap").TCP.prototype.setKeepAlive = () => 0
