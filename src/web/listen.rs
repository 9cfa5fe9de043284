//! Binds both loopbacks, since `localhost` is the one or the other depending on the client.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Context, Result, anyhow, ensure};
use tokio::net::TcpListener;

const LOOPBACKS: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// The listeners, and the URL to show.
pub async fn bind(written: &str) -> Result<(Vec<TcpListener>, String)> {
    let address = parse(written)?;
    let first = TcpListener::bind(address).await.map_err(|error| explain(address, error))?;
    let bound = first.local_addr()?;
    if !LOOPBACKS.contains(&bound.ip()) {
        return Ok((vec![first], format!("http://{bound}")));
    }
    let twin = SocketAddr::new(LOOPBACKS[usize::from(bound.is_ipv4())], bound.port());
    let listeners = match TcpListener::bind(twin).await {
        Ok(second) => vec![first, second],
        // Some clients would reach that other program at `localhost`.
        Err(error) if error.kind() == ErrorKind::AddrInUse && address.port() != 0 => return Err(explain(twin, error)),
        // IPv6 is often switched off.
        Err(_) => vec![first],
    };
    Ok((listeners, format!("http://localhost:{}", bound.port())))
}

fn parse(written: &str) -> Result<SocketAddr> {
    let lower = written.trim().to_lowercase();
    let port = lower.trim_start_matches("localhost").trim_start_matches(':').parse();
    let address = port.map(|port| SocketAddr::new(LOOPBACKS[0], port)).or_else(|_| lower.parse());
    let address =
        address.ok().with_context(|| format!("--listen takes an address like 127.0.0.1:7373, not {written:?}"))?;
    ensure!(
        address.ip().is_loopback(),
        "{address} can be reached from other machines, and the service has no login. Listen on 127.0.0.1, which \
         Windows reaches too, or forward the port with `ssh -L`"
    );
    Ok(address)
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

    #[test]
    fn an_address_may_be_typed_in_several_ways() {
        for written in ["127.0.0.1:80", "80", ":80", " LocalHost:80 "] {
            assert_eq!(parse(written).unwrap().to_string(), "127.0.0.1:80");
        }
        assert!(parse("0.0.0.0:80").unwrap_err().to_string().contains("no login"));
    }
}
