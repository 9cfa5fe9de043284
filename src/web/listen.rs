//! Binds both loopbacks, since `localhost` is the one or the other depending on the client.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Result, anyhow};
use tokio::net::{TcpListener, TcpSocket};

const LOOPBACKS: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// A lab's agents all come back at once when its viewer restarts.
const BACKLOG: u32 = 4096;

/// The listeners, and the host and port to show.
pub fn bind(address: SocketAddr) -> Result<(Vec<TcpListener>, String)> {
    let first = listen(address).map_err(|error| explain(address, error))?;
    let bound = first.local_addr()?;
    let local = format!("localhost:{}", bound.port());
    if !LOOPBACKS.contains(&bound.ip()) {
        return Ok((vec![first], if bound.ip().is_unspecified() { local } else { bound.to_string() }));
    }
    let twin = SocketAddr::new(LOOPBACKS[usize::from(bound.is_ipv4())], bound.port());
    let listeners = match listen(twin) {
        Ok(second) => vec![first, second],
        // Some clients would reach that other program at `localhost`.
        Err(error) if error.kind() == ErrorKind::AddrInUse && address.port() != 0 => return Err(explain(twin, error)),
        // IPv6 is often switched off.
        Err(_) => vec![first],
    };
    Ok((listeners, local))
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this option would let two programs share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub fn parse(written: &str) -> Result<SocketAddr, &'static str> {
    let lower = written.trim().to_lowercase();
    let port = lower.trim_start_matches("localhost").trim_start_matches(':').parse();
    let address = port.map(|port| SocketAddr::new(LOOPBACKS[0], port)).or_else(|_| lower.parse());
    address.map_err(|_| "it must be an address like 127.0.0.1:7373, or 0.0.0.0:7373 for other machines too")
}

fn explain(address: SocketAddr, error: std::io::Error) -> anyhow::Error {
    let (port, other) = (address.port(), address.port().checked_add(1).unwrap_or(7374));
    match error.kind() {
        ErrorKind::AddrInUse => anyhow!(
            "port {port} is taken. If cudoctor is already running, here or in another WSL distro, open \
             http://localhost:{port}. Otherwise choose another port: cudoctor serve --listen 127.0.0.1:{other}"
        ),
        _ => anyhow!("cannot listen on {address}: {error}"),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;
    use crate::testing::damage::assert_sturdy;

    #[test]
    fn an_address_may_be_typed_in_several_ways() {
        for written in ["127.0.0.1:80", "80", ":80", " LocalHost:80 "] {
            assert_eq!(parse(written).unwrap().to_string(), "127.0.0.1:80");
        }
        assert!(parse("viewer:80").is_err());
    }

    #[test]
    fn damaged_input_is_survived() {
        assert_sturdy("[::1]:7373\n", parse);
    }
}
