//! Asks the kernel whose socket is at the other end of a loopback connection.

use std::net::SocketAddr;

use anyhow::{Result, bail};
use netlink_packet_core::{NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, InetResponseHeader, SocketId, StateFlags};
use netlink_packet_sock_diag::{AF_INET, AF_INET6, IPPROTO_TCP, SockDiagMessage};
use netlink_sys::Socket;
use netlink_sys::protocols::NETLINK_SOCK_DIAG;
use nix::net::if_::if_nameindex;
use nix::unistd::{User, geteuid};
use tokio::net::TcpStream;

use crate::facts::platform::{self, Kind};

/// Under WSL's NAT, Windows' callers come through a relay that runs as root.
const ROOT: u32 = 0;
/// In WSL's mirrored and consomme modes they arrive on this interface instead, and have no socket in Linux.
const WINDOWS_LOOPBACK: &std::ffi::CStr = c"loopback0";
/// The index of `lo`, in every network namespace.
const LOOPBACK: u32 = 1;
const ANY_COOKIE: [u8; 8] = [0xff; 8];

pub struct Owner {
    users: Vec<u32>,
    /// Its sockets are Windows', and it cannot say whose.
    is_wsl1: bool,
}

impl Owner {
    /// Whoever started the service with sudo still calls it as themselves.
    pub fn new(sudo_user: Option<&str>) -> Self {
        let sudo_user = sudo_user.and_then(|name| User::from_name(name).ok().flatten());
        let users = [ROOT, geteuid().as_raw()].into_iter().chain(sudo_user.map(|user| user.uid.as_raw())).collect();
        Self { users, is_wsl1: platform::collect().kind == Kind::Wsl1 }
    }

    /// False also where that cannot be found out.
    pub fn is_calling_on(&self, stream: &TcpStream) -> bool {
        self.is_wsl1
            || self.ask(stream).inspect_err(|error| tracing::debug!("a caller is unknown: {error}")).unwrap_or(false)
    }

    fn ask(&self, stream: &TcpStream) -> Result<bool> {
        let caller = stream.peer_addr()?;
        let service = stream.local_addr()?;
        // A socket that has been closed lingers without a file, and is then listed as root's.
        let is_owners = |socket: InetResponseHeader| socket.inode != 0 && self.users.contains(&socket.uid);
        if let Some(socket) = find_socket(caller, service, LOOPBACK)? {
            return Ok(is_owners(socket));
        }
        let interfaces = if_nameindex()?;
        // A socket that is bound to an interface is found only under that one.
        for interface in &interfaces {
            if let Some(socket) = find_socket(caller, service, interface.index())? {
                return Ok(is_owners(socket));
            }
        }
        let is_shared_with_windows = interfaces.iter().any(|interface| interface.name() == WINDOWS_LOOPBACK);
        // A caller that has reset its connection has no socket either, but then this end has lost its peer.
        Ok(is_shared_with_windows && stream.peer_addr().is_ok())
    }
}

/// One look into the kernel's table, which takes as long with thousands of connections as with one.
fn find_socket(from: SocketAddr, to: SocketAddr, interface_id: u32) -> Result<Option<InetResponseHeader>> {
    let mut request = NetlinkMessage::from(SockDiagMessage::InetRequest(InetRequest {
        family: if from.is_ipv4() { AF_INET } else { AF_INET6 },
        protocol: IPPROTO_TCP,
        extensions: ExtensionFlags::empty(),
        states: StateFlags::all(),
        socket_id: SocketId {
            source_address: from.ip(),
            source_port: from.port(),
            destination_address: to.ip(),
            destination_port: to.port(),
            interface_id,
            cookie: ANY_COOKIE,
        },
    }));
    request.header.flags = NLM_F_REQUEST;
    request.finalize();
    let mut bytes = vec![0; request.buffer_len()];
    request.serialize(&mut bytes);

    // The kernel has answered by the time that `send` returns, so nothing here waits.
    let kernel = Socket::new(NETLINK_SOCK_DIAG)?;
    kernel.send(&bytes, 0)?;
    match NetlinkMessage::deserialize(&kernel.recv_from_full()?.0)?.payload {
        // Failing a connection, the kernel gives a socket that listens on the caller's port.
        NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(found)) => {
            Ok((found.header.socket_id.destination_port == to.port()).then_some(found.header))
        }
        NetlinkPayload::Error(error) if error.raw_code() == -libc::ENOENT => Ok(None),
        other => bail!("the kernel answered {other:?}"),
    }
}

#[cfg(test)]
mod tests {
    use std::net::Shutdown;

    use tokio::net::TcpListener;

    use super::*;

    async fn connection(listen: &str, call: &str) -> Option<(std::net::TcpStream, TcpStream)> {
        let listener = TcpListener::bind((listen, 0)).await.ok()?;
        let caller = std::net::TcpStream::connect((call, listener.local_addr().unwrap().port())).ok()?;
        Some((caller, listener.accept().await.unwrap().0))
    }

    #[tokio::test]
    async fn a_caller_is_known_by_its_socket_until_it_closes_that() {
        let owner = Owner::new(None);
        let someone_else = Owner { users: vec![geteuid().as_raw() + 1], is_wsl1: false };
        let mut connections = vec![connection("127.0.0.1", "127.0.0.1").await.unwrap()];
        // IPv6 may be switched off. Java calls an IPv4 address through an IPv6 socket.
        connections.extend(connection("::1", "::1").await);
        connections.extend(connection("127.0.0.1", "::ffff:127.0.0.1").await);
        for (caller, accepted) in connections {
            assert!(owner.is_calling_on(&accepted) && !someone_else.is_calling_on(&accepted));
            caller.shutdown(Shutdown::Write).unwrap();
            assert!(owner.is_calling_on(&accepted));
            drop(caller);
            // Another test's child may hold the socket between its fork and its exec.
            let is_forgotten = (0..1000).any(|_| {
                std::thread::sleep(std::time::Duration::from_millis(5));
                !owner.is_calling_on(&accepted)
            });
            assert!(is_forgotten);
        }
    }
}
