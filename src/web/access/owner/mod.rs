//! Without tokens, the service is its owner's alone. This tells the owner's connections from other users'.

#[cfg(unix)]
mod linux;

#[cfg(unix)]
pub use linux::Owner;

/// Windows' accounts are not told apart.
#[cfg(windows)]
pub struct Owner;

#[cfg(windows)]
impl Owner {
    pub fn new(_sudo_user: Option<&str>) -> Self {
        Self
    }

    pub fn is_calling_on(&self, _stream: &tokio::net::TcpStream) -> bool {
        true
    }
}
